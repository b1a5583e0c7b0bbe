// The review: a blind pick, then the label and a rating. For logs with no label, the pick becomes one.

import { $, all, button, make, restoreTheme, switchTheme, visible } from "./dom.js";
import { enlarge } from "./pictures.js";
import { answerBox, evidence, finalAnswer, markedStep, outlineParts, speaker, stepBody, stepTitle, taskCard, told } from "./steps.js";
import { toggleFolds } from "./text.js";

let review; // The dataset's modes, and each trace's key and stage.
let at = 0; // The trace in view.
let now = null; // Its `trace`, `reveal`, `cursor` and unsaved `pick`.
let requests = Promise.resolve();
let unsaved = 0;
let latest = {}; // The last request that was answered.

// The keys reach these, so Tab passes them by.
const shortcut = (...parts) => Object.assign(button(...parts), { tabIndex: -1 });

function notify(text, good = false) {
  Object.assign($("#notice"), { textContent: visible(text), hidden: !text, className: good ? "good" : "" });
}

// One at a time, so that the last rating given is the last one saved. Changes made meanwhile go out as one.
function ask(path, body) {
  const send = async () => {
    const options = body && { method: "POST", body: JSON.stringify(body) };
    if (body && latest.path === path && latest.body === options.body) return latest.answer;
    const response = await fetch(path, options).catch(() => {
      throw new Error("The server does not answer. Run `warmstart review` again, and open the address that it prints.");
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    latest = { path, body: options?.body, answer };
    return answer;
  };
  const answered = requests.then(send);
  requests = answered.catch((error) => notify(body ? `Not saved. ${error.message}` : error.message));
  return answered.catch(() => null);
}

// The trace

function comparison(step) {
  const { changes, original, evidence: made } = now.reveal;
  const natural = made?.origin === "natural";
  return make(
    "div.comparison",
    make("section.original", make("h4", natural ? "In a run that passed" : "Original, in the run that passed"), markedStep(changes, original, { good: true })),
    make("section.injected", make("h4", natural ? "The agent's own error" : "Injected"), markedStep(changes, step, { good: false })),
  );
}

function stepCard(step, index) {
  const { trace, reveal } = now;
  const labelled = reveal?.label.when === index;
  const title = stepTitle(
    trace,
    step,
    reveal?.evidence?.decoy_steps.includes(index) && make("span.tag", "Decoy: it recovered from this"),
    reveal?.pick.when === index && make("span.tag.mine", "Your pick"),
    labelled && make("span.tag.label", "Label"),
    !reveal && shortcut(".pick", () => choose({ when: index }), make("kbd", "x"), make("span", "Pick"), make("i", "Your pick")),
  );
  const body = labelled && reveal.changes ? comparison(step) : stepBody(step);
  const absent = labelled && !reveal.changes && make("p.absent", "Original step: not checkable. This format has none.");
  return make(labelled ? "article.step.labelled" : "article.step", title, body, absent);
}

function drawTrace() {
  const { trace, reveal } = now;
  const answers = [answerBox("The run answered", finalAnswer(trace)), answerBox("The right answer", trace.reference_answer)];
  const task = taskCard(trace, trace.prompts?.map((prompt) => told(trace, prompt)), make("div.answers", answers));
  const cards = [task, ...trace.steps.map(stepCard)];
  cards.forEach((card, n) => card.addEventListener("click", () => point(n - 1, false)));
  $("#trace").replaceChildren(...cards);
  const row = (step, n) => shortcut(reveal?.label.when === n ? ".step.labelled" : ".step", () => point(n), outlineParts(trace, step));
  $("#outline").replaceChildren(shortcut("", () => point(-1), make("span.number"), make("b", "Task")), ...trace.steps.map(row));
  document.body.dataset.stage = reveal ? "revealed" : "blind";
  document.body.classList.toggle("modeless", !trace.has_mode);
  reveal ? drawReveal() : choose({});
  if (review.labelling) drawFinding();
  point(reveal ? reveal.label.when : (now.pick.when ?? -1));
  $(".comparison :is(ins, del)")?.scrollIntoView({ block: "nearest" });
}

function mark(name, index, selector) {
  for (const list of ["#trace", "#outline"])
    all(`${list} > ${selector}`).forEach((node, n) => node.classList.toggle(name, n === index));
}

// The cursor is -1 on the task.
function point(index, scroll = true) {
  now.cursor = Math.max(-1, Math.min(index, now.trace.steps.length - 1));
  mark("cursor", now.cursor + 1, "*");
  $("#outline .cursor").scrollIntoView({ block: "nearest" });
  const card = $("#trace .cursor");
  if (scroll) card.scrollIntoView({ block: card.offsetHeight < $("#trace").clientHeight * 0.8 ? "center" : "start" });
  $("#trace").focus({ preventScroll: true });
}

// The pick

function choose(change) {
  const pick = Object.assign(now.pick, change);
  const step = now.trace.steps[pick.when];
  const mode = review.modes.find((each) => each.code === pick.mode);
  mark("mine", pick.when, ".step");
  $("#picked").replaceChildren(step ? make("span", speaker(now.trace, step.speaker), ` at step ${step.number}`) : "No step picked yet");
  $("#picked").classList.toggle("set", Boolean(step));
  all("#modes button").forEach((node, n) => (node.ariaPressed = review.modes[n] === mode));
  $("#definition").replaceChildren(mode ? make("span", make("b", `${mode.name}. `), `${mode.definition} ${mode.difference}`) : "");
  if (change.mode) $("#modes [aria-pressed=true]").scrollIntoView({ block: "nearest" });
  $("#save").disabled = !step || (now.trace.has_mode && !mode);
}

function findMode() {
  const fold = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const typed = fold($("#find-mode").value);
  const tests = [
    (mode) => fold(mode.code).startsWith(typed),
    (mode) => fold(mode.name).startsWith(typed),
    (mode) => fold(mode.name).includes(typed),
  ];
  choose({ mode: (typed && tests.map((test) => review.modes.find(test)).find(Boolean)?.code) || null });
}

function nextMode(by) {
  const index = review.modes.findIndex((mode) => mode.code === now.pick.mode) + by;
  choose({ mode: review.modes[Math.max(0, Math.min(index, review.modes.length - 1))].code });
}

async function savePick() {
  if ($("#save").disabled) return notify(now.pick.when === null ? "Pick a step first, with x." : "Pick a mode first, with m.");
  if (review.labelling) return saveFinding({ finding: "error", ...now.pick });
  const state = now;
  const answer = await save("pick", { ...state.pick });
  if (!answer || state !== now || state.reveal) return;
  now.reveal = answer.reveal;
  drawTrace();
}

async function save(what, body) {
  const slot = review.traces[at];
  $("#saved").textContent = "Saving…";
  unsaved += 1;
  const answer = await ask(`traces/${slot.key}/${what}`, body);
  unsaved -= 1;
  if (!unsaved) $("#saved").textContent = answer ? "Saved" : "Not saved";
  if (answer) {
    slot.stage = answer.stage;
    notify("");
    drawProgress();
  }
  return answer;
}

// Labelling a log, which has nothing to reveal

function drawFinding() {
  const { trace, saved } = now;
  const verdict = trace.verdict === "failed" ? "This run failed" : "Its verdict is unknown: it may have passed";
  const mine = { error: "the step and mode below", no_step: "it failed, at no one step", passed: "it passed" }[saved?.finding];
  $("#verdict").replaceChildren(make("b", verdict), make("span", `${trace.file}: ${trace.reason}.`), mine ? make("span", `You saved: ${mine}.`) : "");
  all("#findings button").forEach((node, n) => (node.ariaPressed = saved?.finding === ["no_step", "passed"][n]));
  $("#remark").value = saved?.note ?? "";
}

async function saveFinding(said) {
  const state = now;
  const finding = { ...said, note: $("#remark").value };
  if (!(await save("label", finding)) || state !== now) return;
  now.saved = finding;
  drawFinding();
  next("That was the last one, and all are saved. You can go back and change any of them.");
}

// The reveal

function drawReveal() {
  const { label, pick, agrees, alternates, rating, trace_id: id } = now.reveal;
  const words = {
    who: (name) => name,
    when: (index) => `Step ${now.trace.steps[index].number}`,
    mode: (code) => `${code} ${review.modes.find((mode) => mode.code === code)?.name ?? ""}`,
  };
  const rows = Object.entries(words).map(([part, say]) => {
    if (label[part] === null) return make("tr", make("th", part), Object.assign(make("td.hint", "Not checkable"), { colSpan: 3 }));
    const others = alternates.filter((each) => each[part] !== null).map((each) => make("small", `or ${say(each[part])}`));
    const sign = agrees[part] === null ? make("td") : agrees[part] ? make("td.yes", "✓") : make("td.no", "✕");
    return make("tr", make("th", part), make("td", make("b", say(label[part])), others), make("td", say(pick[part])), sign);
  });
  $("#score").replaceChildren(...rows);
  $("#evidence").replaceChildren(make("div", evidence(now.reveal.evidence, now.reveal.reason), make("p.hint", `Trace ${id}`)));
  $(".revealed .scrolls").scrollTop = 0;
  $("#note").value = rating.note;
  mark("mine", pick.when, ".step");
  drawRating();
}

function drawRating() {
  const { plausibility, fair } = now.reveal.rating;
  all("#plausibility button").forEach((node, n) => (node.ariaPressed = plausibility === n + 1));
  all("#fair button").forEach((node, n) => (node.ariaPressed = fair === (n === 0)));
  $("#onward").disabled = plausibility === null || fair === null;
}

function rate(change) {
  save("rating", Object.assign(now.reveal.rating, change));
  drawRating();
}

// The sample

function drawProgress() {
  const done = review.traces.filter((slot) => slot.stage === "done").length;
  const first = Math.max(0, Math.min(at - 25, review.traces.length - 50));
  const tick = (slot, n) =>
    Object.assign(shortcut(`.${slot.stage}${first + n === at ? ".here" : ""}`, () => open(first + n)), { title: `Trace ${first + n + 1}` });
  $("#progress").replaceChildren(...review.traces.slice(first, first + 50).map(tick));
  $("#count").replaceChildren(make("b", `${review.labelling ? "Run" : "Trace"} ${at + 1} of ${review.traces.length}`), ` · ${done} done`);
}

async function open(index) {
  const slot = review.traces[index];
  if (!slot) return;
  [at, now] = [index, null];
  history.replaceState(null, "", `#${at + 1}`);
  document.body.dataset.stage = "none";
  $("#find-mode").value = $("#saved").textContent = "";
  notify("");
  drawProgress();
  const answer = await ask(`traces/${slot.key}`);
  if (!answer || at !== index) return;
  slot.stage = answer.stage;
  now = { ...answer, pick: { when: answer.saved?.when ?? null, mode: answer.saved?.mode ?? null } };
  drawProgress();
  drawTrace();
}

async function onward() {
  if ($("#onward").disabled) return notify("Rate the error from 1 to 5, and call the label fair or unfair. Or skip it with n.");
  const state = now;
  if (!(await save("rating", state.reveal.rating)) || state !== now) return;
  next("That was the last one, and all are saved. `warmstart audit` now reports your agreement with the labels.");
}

function next(farewell) {
  const left = review.traces.flatMap((slot, n) => (slot.stage === "done" ? [] : [n]));
  if (left.length) return open(left.find((n) => n > at) ?? left[0]);
  notify(farewell, true);
}

// Keys. A button with `data-key` does what its key does.

const leave = () => $("#trace").focus({ preventScroll: true });
const KEYS = {
  none: { n: () => open(at + 1), p: () => open(at - 1), t: switchTheme },
  trace: {
    j: () => point(now.cursor + 1),
    k: () => point(now.cursor - 1),
    g: () => point(-1),
    G: () => point(Infinity),
    e: () => toggleFolds($("#trace .cursor")) || point(now.cursor),
    i: () => enlarge(all("#trace .cursor img")),
  },
  blind: { x: () => now.cursor >= 0 && choose({ when: now.cursor }), m: () => $("#find-mode").select(), Enter: savePick },
  labelling: {
    o: () => saveFinding({ finding: "no_step" }),
    s: () => saveFinding({ finding: "passed" }),
    c: () => $("#remark").focus(),
  },
  revealed: {
    ...Object.fromEntries([1, 2, 3, 4, 5].map((plausibility) => [plausibility, () => rate({ plausibility })])),
    f: () => rate({ fair: true }),
    u: () => rate({ fair: false }),
    c: () => $("#note").focus(),
    v: () => $(".revealed .scrolls").focus(),
    l: () => point(now.reveal.label.when),
    Enter: onward,
  },
  "find-mode": { ArrowDown: () => nextMode(1), ArrowUp: () => nextMode(-1), Enter: leave, Escape: leave },
  note: { Enter: leave, Escape: leave },
  remark: { Enter: leave, Escape: leave },
};

function keys() {
  return { ...KEYS.none, ...(now && { ...KEYS.trace, ...KEYS[document.body.dataset.stage], ...(review.labelling && KEYS.labelling) }) };
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // A held Enter must not save a pick, and one on a button that was reached with Tab is that button's.
  if (key === "Enter" && (event.repeat || target.matches("button"))) return;
  const action = (target.matches("input") ? KEYS[target.id] : keys())[key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const pressed = event.target.closest("button");
  if (pressed?.dataset.key) keys()[pressed.dataset.key]?.();
  if (pressed && event.detail && !pressed.closest("dialog")) leave();
});

$("#find-mode").oninput = findMode;
$("#note").oninput = () => rate({ note: $("#note").value });
window.onbeforeunload = (event) => void (unsaved && event.preventDefault());
restoreTheme();

review = await ask("traces");
if (review) {
  document.body.classList.toggle("labels", Boolean(review.labelling));
  $("#who-reviews").textContent = visible(`${review.dataset} · ${review.reviewer}`);
  const row = ({ code, name, definition }) =>
    Object.assign(shortcut("", () => choose({ mode: code }), make("code", code), name), { title: visible(definition) });
  $("#modes").replaceChildren(...review.modes.map(row));
  const asked = Number(location.hash.slice(1)) - 1;
  open(review.traces[asked] ? asked : Math.max(0, review.traces.findIndex((slot) => slot.stage !== "done")));
}
