// A run, or a fork: the shared prefix, and then the failing and the passing branch side by side.

import { make } from "./dom.js";
import { answerBox, finalAnswer, markedStep, outlineParts, stepBody, stepTitle, taskCard, told } from "./steps.js";
import { changed, link, stored } from "./view_address.js";

const RESULTS = { pass: "passed", fail: "failed", void: "no verdict" };

// Each run in the log, named by its purpose and its place among its like.
export function loggedRuns({ log, step }) {
  const names = { rollout: "Rollout", control: "Control", search: "Rerun" };
  const shown = log.findIndex((entry) => entry.is_shown && entry.purpose === "rollout");
  const counts = {};
  return log.flatMap((entry, index) => {
    if (entry.request) return [];
    const name = entry.purpose === "rollout" && (index < shown || shown < 0) ? "Earlier rollout" : entry.is_branch || entry.purpose === "search" ? names[entry.purpose] : "Run";
    counts[name] = (counts[name] ?? 0) + 1;
    const side = !entry.is_branch ? "run" : entry.purpose === "rollout" ? "bad" : "good";
    const query = { tab: "", step: { bad: step, good: `p${step}` }[side], run: "", [side]: entry.is_shown && side === "bad" ? "" : index };
    return { ...entry, index, side, query, name: `${name} ${counts[name]}`, said: RESULTS[entry.result], opens: entry.is_branch || !stored };
  });
}

function stepNode(run, step, place, tags = [], body = stepBody(step)) {
  const title = stepTitle(run, step, tags);
  title.firstChild.replaceWith(Object.assign(link(".number", changed({ step: place }), step.number), { title: "The address of this step" }));
  const node = make("article.step", title, body);
  node.dataset.place = place;
  return { node, entry: outlineParts(run, step), place };
}

const tag = (spec, text) => make(`span.tag${spec}`, text);

function ending(run, right, result) {
  const answers = [answerBox("The run answered", finalAnswer(run)), answerBox("The right answer", right)];
  const graded = result?.detail && answerBox(`Graded: ${result.said}`, result.detail);
  return (answers.some(Boolean) || graded) && make("article.ending", answers, graded);
}

function opening(run) {
  const node = taskCard(run, run.prompts?.map((prompt) => told(run, prompt)));
  node.dataset.place = "task";
  return { node, entry: [make("span.number"), make("b", "Task")], place: "task" };
}

// `mark` is the index of the one step that stands out, and what to call it.
export function plainRun(run, { decoys = [], mark = null, words = "", result = null } = {}) {
  const steps = run.steps.map((step, n) => {
    const made = stepNode(run, step, String(n), [decoys.includes(n) && tag("", "Decoy: it recovered from this"), n === mark && tag(".label", words)]);
    made.node.classList.toggle("labelled", n === mark);
    return { ...made, marked: n === mark && "labelled" };
  });
  const parts = [opening(run), ...steps];
  return { nodes: [parts.map((part) => part.node), ending(run, run.reference_answer, result)], outline: parts, fork: mark === null ? null : String(mark) };
}

function switcher(runs, side, first, chosen) {
  const own = runs.filter((run) => run.side === side);
  const pill = (text, query, on, result) => Object.assign(link(`.pill.${result}`, changed(query), text), { ariaCurrent: on ? "true" : null });
  const pills = own.map((run) => pill(`${run.name}: ${run.said}`, run.query, chosen ? run.index === chosen.index : run.is_shown, run.result));
  return own.length > 0 && make("nav.pills", first && pill(first, { [side]: "", step: own[0].query.step }, !chosen, "pass"), pills);
}

// `others` has the rollout and the control that were chosen in place of the first two, each from the fork on.
export function forkedRun(found, others) {
  const { run, step: at, passing } = found;
  const runs = loggedRuns(found);
  const natural = found.row.origin === "natural";
  const bad = others.bad?.run ?? { ...run, steps: run.steps.slice(at) };
  const good = others.good?.run ?? passing;
  const badResult = others.bad?.entry ?? runs.find((each) => each.is_shown);
  const everyone = { ...run, speakers: [...new Set([run, bad, good].flatMap((each) => each.steps.map((step) => step.speaker)))] };
  const prefix = run.steps.slice(0, at).map((step, n) => stepNode(everyone, step, String(n), found.decoy_steps.includes(n) && tag("", "Decoy: it recovered from this")));

  const branch = (own, isGood, label) => {
    const parts = own.steps.map((step, n) => {
      const place = `${isGood ? "p" : ""}${at + n}`;
      if (n > 0) return stepNode(everyone, step, place);
      const made = stepNode(everyone, step, place, label, bad.changes ? markedStep(bad.changes, step, { good: isGood }) : undefined);
      made.node.classList.add("forked", isGood ? "original" : "injected");
      return { ...made, marked: isGood ? "original" : "labelled" };
    });
    return { first: parts[0]?.node ?? make("p.absent", "This run ended before the step."), later: parts.slice(1).map((part) => part.node), parts };
  };
  const left = branch(bad, false, tag(".label", !natural ? "Injected" : found.labelled ? "The agent's own error" : "The step that was found"));
  const right = branch(good, true, tag(".good", natural ? "The good step" : "Original"));
  const titles = [found.labelled && !others.bad ? "The failing branch" : "With the bad step", others.good ? "With the good step" : "The passing branch"];
  const fork = make(
    "div.fork",
    make("div.head.injected", make("h3", titles[0]), switcher(runs, "bad", null, others.bad?.entry)),
    left.first,
    make("div.head.original", make("h3", titles[1]), switcher(runs, "good", natural ? "The rerun that passed" : "The seed", others.good?.entry)),
    right.first,
    make("div.branch.injected", make("h3", `${titles[0]} goes on`), left.later, ending(bad, run.reference_answer, badResult)),
    make("div.branch.original", make("h3", `${titles[1]} goes on`), right.later,
      good.only_step ? make("p.absent", "The rest of the passing run is in the store, which is not here.") : ending(good, null, others.good?.entry)),
  );
  const start = opening(everyone);
  return {
    nodes: [start.node, at > 0 && make("h3.shared", at > 1 ? `Both branches share steps 0 to ${at - 1}` : "Both branches share step 0"), prefix.map((part) => part.node), fork],
    outline: [start, ...prefix, { heading: titles[0] }, ...left.parts, { heading: titles[1] }, ...right.parts],
    fork: String(at),
  };
}
