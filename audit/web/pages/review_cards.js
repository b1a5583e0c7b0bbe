// The parts of the review page that are drawn from a trace and its reveal alone.

import { button, make } from "./dom.js";
import { answerBox, finalAnswer, markedStep, stepBody, stepTitle, taskCard, told } from "./steps.js";

// The keys reach these, so Tab passes them by.
export const shortcut = (...parts) => Object.assign(button(...parts), { tabIndex: -1 });

function comparison(step, { changes, original, evidence: made }) {
  const natural = made?.origin === "natural";
  return make(
    "div.comparison",
    make("section.original", make("h4", natural ? "In a run that passed" : "Original, in the run that passed"), markedStep(changes, original, { good: true })),
    make("section.injected", make("h4", natural ? "The agent's own error" : "Injected"), markedStep(changes, step, { good: false })),
  );
}

function stepCard({ trace, reveal }, index, onPick) {
  const step = trace.steps[index];
  const labelled = reveal?.label.when === index;
  const title = stepTitle(
    trace,
    step,
    reveal?.evidence?.decoy_steps.includes(index) && make("span.tag", "Decoy: it recovered from this"),
    reveal?.pick.when === index && make("span.tag.mine", "Your pick"),
    labelled && make("span.tag.label", "Label"),
    !reveal && shortcut(".pick", () => onPick(index), make("kbd", "x"), make("span", "Pick"), make("i", "Your pick")),
  );
  const body = labelled && reveal.changes ? comparison(step, reveal) : stepBody(step);
  const absent = labelled && !reveal.changes && make("p.absent", "Original step: not checkable. This format has none.");
  return make(labelled ? "article.step.labelled" : "article.step", title, body, absent);
}

export function traceCards(shown, onPick) {
  const { trace } = shown;
  const answers = [answerBox("The run answered", finalAnswer(trace)), answerBox("The right answer", trace.reference_answer)];
  const task = taskCard(trace, trace.prompts?.map((prompt) => told(trace, prompt)), make("div.answers", answers));
  return [task, ...trace.steps.map((_, index) => stepCard(shown, index, onPick))];
}

export function scoreRows({ trace, reveal }, modes) {
  const { label, pick, agrees, alternates } = reveal;
  const words = {
    who: (name) => name,
    when: (index) => `Step ${trace.steps[index].number}`,
    mode: (code) => `${code} ${modes.find((mode) => mode.code === code)?.name ?? ""}`,
  };
  return Object.entries(words).map(([part, say]) => {
    if (label[part] === null) return make("tr", make("th", part), Object.assign(make("td.hint", "Not checkable"), { colSpan: 3 }));
    const others = alternates.filter((each) => each[part] !== null).map((each) => make("small", `or ${say(each[part])}`));
    const sign = agrees[part] === null ? make("td") : agrees[part] ? make("td.yes", "✓") : make("td.no", "✕");
    return make("tr", make("th", part), make("td", make("b", say(label[part])), others), make("td", say(pick[part])), sign);
  });
}
