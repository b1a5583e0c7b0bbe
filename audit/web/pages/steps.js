// A run's task, steps and evidence, as the review and the viewer both draw them.

import { counted, make } from "./dom.js";
import { gallery } from "./pictures.js";
import { folded, LONG_REPLY, output, prose, quote, titled } from "./text.js";

const SPEAKER_COLOURS = 6;

export function speaker(run, name) {
  run.speakers ??= [...new Set(run.steps.map((step) => step.speaker))];
  return make(`span.speaker.s${Math.max(0, run.speakers.indexOf(name)) % SPEAKER_COLOURS}`, name);
}

export function toolCall({ name, arguments: text }) {
  return folded([{ spec: "pre.call", text, title: [make("small", "tool call"), make("b", name), "\n"] }], LONG_REPLY);
}

function observed(step) {
  if (!step.observation && !step.images.length) return null;
  return make("div.observed", make("h4", "Observed"), step.observation && output(step.observation), gallery(step));
}

// Folded whatever its length, since the traces of one system mostly share it.
export function told(run, { speaker: name, from_step: from, system, tools }) {
  const parts = [system && "system prompt", tools.length && counted(tools.length, "tool")].filter(Boolean);
  const tool = (each) => make("pre", make("b", each.name), " ", each.description, make("div.key", each.parameters));
  const title = [speaker(run, name), `: ${parts.join(" and ")}, from step ${run.steps[from].number}`];
  return parts.length > 0 && titled(title, system && make("div.output", system), tools.map(tool));
}

export function taskCard(run, ...below) {
  const options = Object.entries(run.options ?? {}).map(([letter, text]) => make("div.text", make("b", `${letter}. `), text));
  return make(
    "article.task",
    make("h4", `Task · ${[...new Set([run.benchmark, run.system])].join(" · ")}`),
    folded([{ spec: "div.text.question", text: run.question }]),
    options.length > 0 && make("div.options", options),
    gallery(run),
    below,
  );
}

export const answerBox = (title, text) => text && make("div", make("h4", title), folded([{ spec: "div.text", text }]));
export const finalAnswer = (run) => run.final_answer || (run.termination !== "unknown" && `Nothing (${run.termination})`);

export function stepTitle(run, step, ...tags) {
  const kinds = [step.kind !== "message" && step.kind, run.people.includes(step.speaker) && "not the agent"];
  return make("div.title", make("span.number", step.number), speaker(run, step.speaker), kinds.map((kind) => kind && make("span.kind", kind)), make("span.gap"), tags);
}

export const stepBody = (step) => [prose(step.text), step.tool_calls.map(toolCall), observed(step)];

// One side of two steps that `changes` compares. It is never folded, since the difference may lie anywhere.
export function markedStep(changes, step, { good }) {
  const words = changes.map(([changed, ...sides]) => {
    const text = sides[good ? 0 : 1];
    const [start, end] = [text.length - text.trimStart().length, text.trimEnd().length];
    return changed && start < end ? [text.slice(0, start), make(good ? "del" : "ins", text.slice(start, end)), text.slice(end)] : text;
  });
  return [make("div.output", words), observed(step)];
}

export function outlineParts(run, step) {
  const gist = step.text.replace(/```.*/g, "").trim() || step.tool_calls.map((call) => `${call.name} ${call.arguments}`).join(", ");
  return [make("span.number", step.number), speaker(run, step.speaker), make("span.gist", gist.slice(0, 80))];
}

export function evidence(made, reason) {
  const fact = (ok, text) => make(`li.${ok === null ? "unknown" : ok ? "yes" : "no"}`, text);
  if (!made) return [make("p.absent", "Not checkable: this format has no rollouts or controls."), quote("The log's reason", reason)];
  const { checks } = made;
  const checked = [
    fact(checks.shows_mode, `The step ${checks.shows_mode ? "shows" : "does not show"} this mode`),
    fact(checks.causes_failure, `The failure ${checks.causes_failure ? "follows" : "does not follow"} from it`),
    made.origin === "injected" && fact(!checks.gives_itself_away, `It ${checks.gives_itself_away ? "gives" : "does not give"} itself away`),
    typeof checks.at_fault === "boolean" && fact(checks.at_fault, `It is ${checks.at_fault ? "" : "not "}clearly at fault`),
    typeof checks.owns_up === "boolean" && fact(!checks.owns_up, `${checks.owns_up ? "A" : "No"} later step owns up`),
    typeof made.found_blind === "boolean" && fact(null, `Read blind, it blamed ${made.found_blind ? "this step" : checks.blind_step === null ? "no step" : `step ${checks.blind_step}`}`),
  ];
  return [
    make(
      "ul",
      fact(made.rollouts_failed === made.rollouts, `${made.rollouts_failed} of ${made.rollouts} rollouts failed with this step`),
      made.rollouts > 1 && made.rollouts_distinct === 1 && fact(null, "They were the same word for word, so they count as one"),
      made.controls
        ? fact(made.controls_passed === made.controls, `${made.controls_passed} of ${made.controls} controls passed with the other one`)
        : fact(null, made.live_steps ? "No control was run" : "No control: no model call follows the step"),
      !checks.checked && fact(null, "No checker ran, so the mode and the cause are unchecked"),
    ),
    quote(made.forge === "edit" ? "The edit" : "The planned error", made.error),
    quote("The repair that gave the other step", made.repair),
    quote("Why the run failed", made.grader_reason),
    checks.checked && make("blockquote", make("h4", `Checker: ${made.checker_model} · model-labelled`), make("ul", checked), checks.reason),
  ];
}
