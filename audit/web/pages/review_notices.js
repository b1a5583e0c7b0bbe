// What the page tells the reviewer: a passing message, and what is unsaved, which stays until it is saved or discarded.

import { $, button, make, visible } from "./dom.js";
import { discard, drafts, overwrite } from "./review_outbox.js";

let drawn = "";

export function notify(text, good = false) {
  Object.assign($("#message"), { textContent: visible(text), hidden: !text, className: good ? "good" : "" });
}

export const restartHint = (review) => `Run \`warmstart ${review?.viewer ? "view" : "review"}\` again as before, with \`--port ${location.port}\`.`;

// A pick, a rating or a finding, in enough words to give it again.
export function inWords(said, steps) {
  const parts = [
    { no_step: "failed, at no one step", passed: "it passed" }[said.finding],
    Number.isInteger(said.when) && `step ${steps?.[said.when].number ?? said.when}`,
    said.mode,
    said.plausibility && `plausibility ${said.plausibility}`,
    typeof said.fair === "boolean" && (said.fair ? "fair" : "unfair"),
    said.note && `“${said.note}”`,
  ];
  return parts.filter(Boolean).join(", ") || "nothing";
}

export function drawUnsaved(review, { goTo, reload }) {
  const failed = drafts.filter((draft) => draft.fault);
  const numbers = failed.map((draft) => review.traces.findIndex((slot) => slot.key === draft.key) + 1);
  // A retry that changes nothing must not take the focus from a button, or be read out again.
  const shown = JSON.stringify([numbers, failed.map(({ words, fault, newer }) => [words, fault, newer])]);
  if (shown === drawn) return;
  drawn = shown;
  const rows = failed.map((draft, n) => {
    const clash = "newer" in draft;
    const where = numbers[n] ? `${review.labelling ? "Run" : "Trace"} ${numbers[n]}` : "One that is not in this sample";
    const drop = () => (discard(draft), reload(draft.key));
    return make(
      "div",
      make("p", make("b", `Not saved. ${where}: `), `${draft.words}. `, clash ? `Another tab has since saved: ${inWords(draft.newer ?? {})}.` : draft.fault),
      numbers[n] > 0 && button("", () => goTo(numbers[n] - 1), "Show it"),
      button("", drop, clash ? "Keep the other tab's" : "Discard it"),
      clash && button("", () => overwrite(draft), "Save mine instead"),
    );
  });
  const hint = `${restartHint(review)} This page then saves by itself. If the review is at another address now, give the same there, and discard it here.`;
  $("#unsaved").replaceChildren(...rows, failed.some((draft) => draft.silent) ? make("p", hint) : "");
  $("#unsaved").hidden = !failed.length;
}
