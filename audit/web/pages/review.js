// The review: a blind pick, then the label and a rating. For logs with no label, the pick becomes one.

import { $, all, button, make, restoreTheme, switchTheme, visible } from "./dom.js";
import { enlarge } from "./pictures.js";
import { scoreRows, shortcut, traceCards } from "./review_cards.js";
import { cursor, focusTrace, mark, point } from "./review_cursor.js";
import { drawUnsaved, inWords, notify, restartHint } from "./review_notices.js";
import { draftOf, drafts, openOutbox, request, resend, submit } from "./review_outbox.js";
import { evidence, outlineParts, speaker } from "./steps.js";
import { toggleFolds } from "./text.js";

const SLOW_MS = 3000;

let review; // The dataset's modes, and each trace's key and stage.
let at = 0; // The trace in view.
let now = null; // Its `key`, `trace`, `reveal`, unsaved `pick`, and the rating or finding that is `saved`.
let opening = 0; // Counts the traces that were asked for, since only the last is wanted.

async function load(path) {
  const slow = setTimeout(() => notify("The server is slow to answer. This page goes on when it does."), SLOW_MS);
  const reply = await request(path);
  clearTimeout(slow);
  return reply.silent ? { ...reply, error: `${reply.error} ${restartHint(review)}` } : reply;
}

// The trace

function drawTrace() {
  const { trace, reveal } = now;
  const cards = traceCards(now, (when) => choose({ when }));
  cards.forEach((card, n) => card.addEventListener("click", () => point(n - 1, false)));
  $("#trace").replaceChildren(...cards);
  const row = (step, n) => shortcut(reveal?.label.when === n ? ".step.labelled" : ".step", () => point(n), outlineParts(trace, step));
  $("#outline").replaceChildren(shortcut("", () => point(-1), make("span.number"), make("b", "Task")), ...trace.steps.map(row));
  document.body.dataset.stage = reveal ? "revealed" : "blind";
  $("aside").scrollTop = 0;
  document.body.classList.toggle("modeless", !trace.has_mode);
  reveal ? drawReveal() : choose({});
  if (review.labelling) drawFinding();
  $("#note").value = $("#remark").value = said()?.note ?? "";
  point(reveal ? reveal.label.when : (now.pick.when ?? -1));
  $(".comparison :is(ins, del)")?.scrollIntoView({ block: "nearest" });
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

function pickAtCursor() {
  const when = cursor();
  notify(when < 0 ? "That is the task. Go to a step with j, or click on it." : "");
  if (when >= 0) choose({ when });
}

function savePick() {
  if ($("#save").disabled) return notify(now.pick.when === null ? "Pick a step first, with x." : "Pick a mode first, with m.");
  review.labelling ? saveFinding({ finding: "error", ...now.pick }) : save("pick", { ...now.pick });
}

// Saving

// The rating or finding in view: the one that is on its way, or else the one that is saved.
const said = () => draftOf(now.key, review.labelling ? "label" : "rating")?.body ?? now.saved;

// Resolves to whether it is saved, and the reviewer is still on that trace.
async function save(kind, body) {
  const state = now;
  notify("");
  const saving = submit({ key: now.key, kind, body, words: inWords(body, now.trace.steps) }, { seen: now.saved, label: now.reveal?.label });
  if (kind !== "pick") review.labelling ? drawFinding() : drawRating();
  return (await saving) && state === now;
}

// A reply may come long after the change, or be to one that was made before a reload.
async function onReply({ key, kind, words }, body, reply) {
  const index = review.traces.findIndex((slot) => slot.key === key);
  if (reply.stage && index >= 0) review.traces[index].stage = reply.stage;
  drawProgress();
  if (reply.lapsed) {
    await reload(key);
    return notify(`Not saved. Trace ${index + 1}: ${words}. ${reply.error}`);
  }
  if (!reply.ok || now?.key !== key) return;
  if (kind !== "pick") return void (now.saved = body);
  if (now.reveal) return;
  Object.assign(now, { reveal: reply.reveal, saved: reply.reveal.rating });
  drawTrace();
  if (now.reveal.pick.when !== body.when || now.reveal.pick.mode !== body.mode) notify("An earlier pick was saved, and the first one stands.");
}

function drawSaving() {
  const failed = drafts.some((draft) => draft.fault);
  $("#saved").textContent = failed ? "Not saved" : drafts.length ? "Saving…" : now?.saved ? "Saved" : "";
  drawUnsaved(review, { goTo: (index) => index !== at && open(index), reload });
}

// Labelling a log, which has nothing to reveal

function drawFinding() {
  const [{ trace }, saved] = [now, said()];
  const verdict = trace.verdict === "failed" ? "This run failed" : "Its verdict is unknown: it may have passed";
  const mine = { error: "the step and mode below", no_step: "it failed, at no one step", passed: "it passed" }[saved?.finding];
  $("#verdict").replaceChildren(make("b", verdict), make("span", `${trace.file}: ${trace.reason}.`), mine ? make("span", `You said: ${mine}.`) : "");
  all("#findings button").forEach((node, n) => (node.ariaPressed = saved?.finding === ["no_step", "passed"][n]));
}

async function saveFinding(finding) {
  if (await save("label", { when: null, mode: null, ...finding, note: $("#remark").value.toWellFormed() })) next();
}

// The reveal

function drawReveal() {
  const { pick, trace_id: id } = now.reveal;
  $("#score").replaceChildren(...scoreRows(now, review.modes));
  $("#evidence").replaceChildren(make("div", evidence(now.reveal.evidence, now.reveal.reason), make("p.hint", `Trace ${id}`)));
  $(".revealed .scrolls").scrollTop = 0;
  mark("mine", pick.when, ".step");
  drawRating();
}

function drawRating() {
  const { plausibility, fair } = said();
  all("#plausibility button").forEach((node, n) => (node.ariaPressed = plausibility === n + 1));
  all("#fair button").forEach((node, n) => (node.ariaPressed = fair === (n === 0)));
  $("#onward").disabled = plausibility === null || fair === null;
}

const rate = (change) => save("rating", { ...said(), ...change });

// The sample

const inStage = (stage) => review.traces.filter((slot) => slot.stage === stage).length;

function drawProgress() {
  const faulty = inStage("faulty") ? `, ${inStage("faulty")} faulty` : "";
  const first = Math.max(0, Math.min(at - 25, review.traces.length - 50));
  const tick = (slot, n) =>
    Object.assign(shortcut(`.${slot.stage}${first + n === at ? ".here" : ""}`, () => open(first + n)), { title: `Trace ${first + n + 1}` });
  $("#progress").replaceChildren(...review.traces.slice(first, first + 50).map(tick));
  $("#count").replaceChildren(make("b", `${review.labelling ? "Run" : "Trace"} ${at + 1} of ${review.traces.length}`), ` · ${inStage("done")} done${faulty}`);
}

function goTo(index, stage) {
  at = index;
  history.replaceState(null, "", `#${at + 1}`);
  document.body.dataset.stage = stage;
  drawProgress();
  drawSaving();
}

async function open(index) {
  const slot = review.traces[index];
  if (!slot) return;
  const [turn, left] = [++opening, now && { now, at, stage: document.body.dataset.stage }];
  now = null;
  goTo(index, "none");
  notify("");
  // A change that is on its way would be missing from the reply.
  if (drafts.some((draft) => draft.key === slot.key)) await resend();
  const reply = await load(`traces/${slot.key}`);
  if (turn !== opening) return;
  // What cannot be fetched again stays in view.
  if (reply.silent && left && left.at !== index) {
    now = left.now;
    goTo(left.at, left.stage);
    focusTrace();
    return notify(reply.error);
  }
  notify("");
  slot.stage = reply.stage ?? slot.stage;
  drawProgress();
  if (!reply.ok) return drawFault(reply);
  const saved = reply.reveal?.rating ?? reply.saved ?? null;
  const picked = (draftOf(slot.key, "pick") ?? draftOf(slot.key, "label"))?.body ?? reply.saved;
  now = { ...reply, key: slot.key, saved, pick: { when: picked?.when ?? null, mode: picked?.mode ?? null } };
  $("#find-mode").value = "";
  drawTrace();
  drawSaving();
}

const reload = (key) => review.traces[at].key === key && open(at);

function drawFault({ error, stage }) {
  const faulty = stage === "faulty";
  const action = button(".primary", faulty ? next : () => open(at), faulty ? "Go on without it" : "Try again", make("kbd", "Enter"));
  $("#trace").replaceChildren(make("article.fault", make("h2", `This ${review.labelling ? "run" : "trace"} cannot be shown`), make("p", error), action));
  document.body.dataset.stage = "fault";
  focusTrace();
}

async function onward() {
  if ($("#onward").disabled) return notify("Rate the error from 1 to 5, and call the label fair or unfair. Or skip it with n.");
  // With nothing on its way, nothing is sent, since another tab may have saved something newer.
  if (!draftOf(now.key, "rating") || (await rate({}))) next();
}

function openNext() {
  const left = review.traces.flatMap((slot, n) => (["done", "faulty"].includes(slot.stage) ? [] : [n]));
  return left.length > 0 && open(left.find((n) => n > at) ?? left[0]);
}

// Only the server can say that all are saved: a label may have changed, or the sample.
async function next() {
  if (openNext()) return;
  const turn = opening;
  await resend();
  const fresh = await load("traces");
  if (turn !== opening) return;
  if (!fresh.ok) return notify(fresh.error);
  if (fresh.id !== review.id || fresh.traces.some((slot, n) => slot.key !== review.traces[n]?.key))
    return notify("Another review is at this address now. Reload the page to see it.");
  review.traces.forEach((slot, n) => (slot.stage = fresh.traces[n]?.stage ?? slot.stage));
  drawProgress();
  if (openNext()) return;
  if (drafts.length) return notify("That was the last one, but what is listed here is not saved yet.");
  const but = inStage("faulty") ? `, but for ${inStage("faulty")} that cannot be shown` : "";
  const then = review.labelling ? "You can go back and change any of them." : "`warmstart audit` now reports your agreement with the labels.";
  notify(`That was the last one, and all are saved${but}. ${then}`, true);
}

// Keys. A button with `data-key` does what its key does.

const atCursor = () => $("#trace").children[cursor() + 1];
const KEYS = {
  none: { n: () => open(at + 1), p: () => open(at - 1), t: switchTheme },
  fault: { Enter: () => $(".fault button").click() },
  trace: {
    j: () => point(cursor() + 1),
    k: () => point(cursor() - 1),
    g: () => point(-1),
    G: () => point(Infinity),
    e: () => toggleFolds(atCursor()) || point(cursor()),
    i: () => enlarge(all("img", atCursor())),
  },
  blind: { x: pickAtCursor, m: () => $("#find-mode").select(), Enter: savePick },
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
  "find-mode": { ArrowDown: () => nextMode(1), ArrowUp: () => nextMode(-1), Enter: focusTrace, Escape: focusTrace },
  note: { Enter: focusTrace, Escape: focusTrace },
  remark: { Enter: focusTrace, Escape: focusTrace },
};

function keys() {
  if (!review) return {};
  return { ...KEYS.none, ...KEYS[document.body.dataset.stage], ...(now && { ...KEYS.trace, ...(review.labelling && KEYS.labelling) }) };
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // A held Enter must not save a pick, and one on a button or link that was reached with Tab is its own.
  if (key === "Enter" && (event.repeat || target.matches("button, a"))) return;
  const action = (target.matches("input") ? KEYS[target.id] : keys())[key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const pressed = event.target.closest("button");
  if (pressed?.dataset.key) keys()[pressed.dataset.key]?.();
  if (pressed && event.detail && !pressed.closest("dialog")) focusTrace();
});

$("#find-mode").oninput = findMode;
$("#note").oninput = () => rate({ note: $("#note").value.toWellFormed() });
$("#remark").oninput = () => said() && save("label", { ...said(), note: $("#remark").value.toWellFormed() });
restoreTheme();

const overview = await load("traces");
notify(overview.error ?? "");
if (overview.ok) {
  review = overview;
  document.body.classList.toggle("labels", Boolean(review.labelling));
  $("#back").hidden = !review.viewer;
  $("#who-reviews").textContent = $("#who-reviews").title = visible(`${review.dataset} · ${review.reviewer}`);
  const row = ({ code, name, definition }) =>
    Object.assign(shortcut("", () => choose({ mode: code }), make("code", code), name), { title: visible(definition) });
  $("#modes").replaceChildren(...review.modes.map(row));
  await openOutbox({ id: review.id, onReply, onChange: drawSaving });
  const asked = () => Number(location.hash.slice(1)) - 1;
  window.onhashchange = () => asked() !== at && open(asked());
  open(review.traces[asked()] ? asked() : Math.max(0, review.traces.findIndex((slot) => !["done", "faulty"].includes(slot.stage))));
}
