// Whatever a trace holds reaches the page as text nodes, through `make`. The server's policy refuses HTML strings.

const $ = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
// A reply is folded later than an observation, since the error lies in a reply.
const LONG = { characters: 1400, lines: 18 };
const LONG_REPLY = { characters: 3000, lines: 40 };
const SPEAKER_COLOURS = 6;

let review; // The dataset's modes, and each trace's key and stage.
let at = 0; // The trace in view.
let now = null; // Its `trace`, `reveal`, `cursor` and unsaved `pick`.
let viewed = { images: [], index: 0 };
let requests = Promise.resolve();
let unsaved = 0;
let latest = {}; // The last request that was answered.

// Control characters cannot be seen, and direction overrides would show a reviewer other words than the agent wrote.
const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ufff9-\ufffb]/g;

function visible(child) {
  const escaped = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return typeof child === "string" ? child.replace(/\r(?=\n|$)/g, "").replace(CONTROL, escaped) : child;
}

function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean).map(visible));
  return node;
}

function button(spec, onclick, ...children) {
  return Object.assign(make(`button${spec}`, children), { onclick, tabIndex: -1 });
}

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

// Code keeps its fences, since a broken one can be the error.
function prose(text) {
  const parts = text.split(/(^```.*\n[^]*?\n```[ \t]*$|<code>[^]*?<\/code>)/m);
  return parts.map((part, n) => part.trim() && make(n % 2 ? "pre" : "div.text", part.replace(/^\n+|\n+$/g, "")));
}

function folded(text, children, limit = LONG) {
  if (text.length <= limit.characters && text.split("\n").length <= limit.lines) return children;
  const size = `Show all ${text.length.toLocaleString("en")} characters`;
  const more = button(".more", () => fold.classList.toggle("open"), make("kbd", "e"), make("span", size), make("i", "Fold"));
  const fold = make("div.fold", make("div.window", children), more);
  return fold;
}

function call({ name, arguments: given }) {
  let shown = given;
  try {
    // Only strings are unpacked: parsing would rewrite a number, and the error may lie in it.
    const value = JSON.parse(given);
    if (value.constructor === Object && Object.values(value).every((each) => typeof each === "string"))
      shown = Object.entries(value).map(([key, each]) => make("div", make("span.key", `${key}: `), each));
  } catch {
    // A malformed call is shown as it was written.
  }
  return folded(given, make("pre.call", make("small", "tool call"), make("b", name), "\n", shown), LONG_REPLY);
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const rest = (tenths % 600) / 10;
  return `${Math.floor(tenths / 600)}:${rest < 10 ? "0" : ""}${rest}`;
}

function gallery({ images, frame_times: times = [] }) {
  const figures = images.map((src, n) => {
    if (!src) return make("p.absent", "An image is not shown: it is not PNG, JPEG, GIF or WebP.");
    const alt = n < times.length ? `Frame at ${clock(times[n])}` : `Image ${n + 1} of ${images.length}`;
    const image = Object.assign(make("img"), { src, alt });
    image.onclick = () => view(all("img", image.closest("article")), image);
    return make("figure", image, n < times.length && make("figcaption", clock(times[n])));
  });
  return images.length > 0 && make(images.length > 2 ? "div.gallery.many" : "div.gallery", figures);
}

function observed(step) {
  const text = step.observation;
  if (!text && !step.images.length) return null;
  return make("div.observed", make("h4", "Observed"), text && folded(text, make("div.output", text)), gallery(step));
}

function speaker(name) {
  const speakers = [...new Set(now.trace.steps.map((step) => step.speaker))];
  return make(`span.speaker.s${speakers.indexOf(name) % SPEAKER_COLOURS}`, name);
}

// Folded whatever its length, since the traces of one system mostly share it.
function told({ speaker: name, from_step: from, system, tools }) {
  const parts = [system && "system prompt", tools.length && `${tools.length} tool${tools.length > 1 ? "s" : ""}`].filter(Boolean);
  if (!parts.length) return null;
  const tool = (each) => make("pre", make("b", each.name), " ", each.description, make("div.key", each.parameters));
  const title = [speaker(name), `: ${parts.join(" and ")}, from step ${now.trace.steps[from].number}`];
  const more = button(".more", () => fold.classList.toggle("open"), make("kbd", "e"), title);
  const fold = make("div.fold.told", more, make("div.window", system && make("div.output", system), tools.map(tool)));
  return fold;
}

function comparison(step) {
  const { changes, original } = now.reveal;
  const side = (kind, title, tag, column, seen) => {
    const words = changes.map((run) => {
      const [, before, text, after] = run[column].match(/^(\s*)([^]*\S)?(\s*)$/);
      return [before, run[0] && text ? make(tag, text) : text, after];
    });
    return make(`section.${kind}`, make("h4", title), make("div.output", words), observed(seen));
  };
  const natural = now.reveal.evidence?.origin === "natural";
  return make(
    "div.comparison",
    side("original", natural ? "In a run that passed" : "Original, in the run that passed", "del", 1, original),
    side("injected", natural ? "The agent's own error" : "Injected", "ins", 2, step),
  );
}

function stepCard(step, index) {
  const { reveal } = now;
  const labelled = reveal?.label.when === index;
  const title = make(
    "div.title",
    make("span.number", step.number),
    speaker(step.speaker),
    step.kind !== "message" && make("span.kind", step.kind),
    now.trace.people.includes(step.speaker) && make("span.kind", "not the agent"),
    make("span.gap"),
    reveal?.evidence?.decoy_steps.includes(index) && make("span.tag", "Decoy: it recovered from this"),
    reveal?.pick.when === index && make("span.tag.mine", "Your pick"),
    labelled && make("span.tag.label", "Label"),
    !reveal && button(".pick", () => choose({ when: index }), make("kbd", "x"), make("span", "Pick"), make("i", "Your pick")),
  );
  const plain = () => [folded(step.text, prose(step.text), LONG_REPLY), step.tool_calls.map(call), observed(step)];
  const body = labelled && reveal.changes ? comparison(step) : plain();
  const absent = labelled && !reveal.changes && make("p.absent", "Original step: not checkable. This format has none.");
  return make(labelled ? "article.step.labelled" : "article.step", title, body, absent);
}

function drawTrace() {
  const { trace, reveal } = now;
  const answer = (name, text) => text && make("div", make("h4", name), folded(text, make("div.text", text)));
  const task = make(
    "article.task",
    make("h4", `Task · ${[...new Set([trace.benchmark, trace.system])].join(" · ")}`),
    folded(trace.question, make("div.text.question", trace.question)),
    gallery(trace),
    trace.prompts?.map(told),
    make(
      "div.answers",
      answer("The run answered", trace.final_answer || (trace.termination !== "unknown" && `Nothing (${trace.termination})`)),
      answer("The right answer", trace.reference_answer),
    ),
  );
  const cards = [task, ...trace.steps.map(stepCard)];
  cards.forEach((card, n) => card.addEventListener("click", () => point(n - 1, false)));
  $("#trace").replaceChildren(...cards);
  const gist = (step) => (step.text.replace(/```.*/g, "").trim() || step.tool_calls[0]?.name || "").slice(0, 80);
  const row = (step, n) =>
    button(reveal?.label.when === n ? ".step.labelled" : ".step", () => point(n),
      make("span.number", step.number), speaker(step.speaker), make("span.gist", gist(step)));
  $("#outline").replaceChildren(button("", () => point(-1), make("span.number"), make("b", "Task")), ...trace.steps.map(row));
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

function view(images, image) {
  if (!image) return;
  viewed = { images, index: images.indexOf(image) };
  $("#viewer img").src = image.src;
  $("#caption").textContent = image.alt;
  $("#viewer").showModal();
  $("#viewer div").focus();
}

// The pick

function choose(change) {
  const pick = Object.assign(now.pick, change);
  const step = now.trace.steps[pick.when];
  const mode = review.modes.find((each) => each.code === pick.mode);
  mark("mine", pick.when, ".step");
  $("#picked").replaceChildren(step ? make("span", speaker(step.speaker), ` at step ${step.number}`) : "No step picked yet");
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

function evidence({ evidence: made, reason }) {
  const fact = (ok, text) => make(`li.${ok === null ? "unknown" : ok ? "yes" : "no"}`, text);
  const quote = (title, text) => text && make("blockquote", make("h4", title), String(text));
  if (!made) return [make("p.absent", "Not checkable: this format has no rollouts or controls."), quote("The log's reason", reason)];
  const { checks } = made;
  const checked = [
    fact(checks.shows_mode, `The step ${checks.shows_mode ? "shows" : "does not show"} this mode`),
    fact(checks.causes_failure, `The failure ${checks.causes_failure ? "follows" : "does not follow"} from it`),
    made.origin === "injected" && fact(!checks.gives_itself_away, `It ${checks.gives_itself_away ? "gives" : "does not give"} itself away`),
    typeof checks.at_fault === "boolean" && fact(checks.at_fault, `It is ${checks.at_fault ? "" : "not "}clearly at fault`),
    typeof checks.owns_up === "boolean" && fact(!checks.owns_up, `${checks.owns_up ? "A" : "No"} later step owns up`),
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
  $("#evidence").replaceChildren(make("div", evidence(now.reveal), make("p.hint", `Trace ${id}`)));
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
    Object.assign(button(`.${slot.stage}${first + n === at ? ".here" : ""}`, () => open(first + n)), { title: `Trace ${first + n + 1}` });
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

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = dark ? "light" : "dark";
}

const leave = () => $("#trace").focus({ preventScroll: true });
const turn = (by) => view(viewed.images, viewed.images[viewed.index + by]);
const KEYS = {
  none: { n: () => open(at + 1), p: () => open(at - 1), t: switchTheme },
  trace: {
    j: () => point(now.cursor + 1),
    k: () => point(now.cursor - 1),
    g: () => point(-1),
    G: () => point(Infinity),
    e: () => {
      const opening = Boolean($("#trace .cursor .fold:not(.open)"));
      all("#trace .cursor .fold").forEach((fold) => fold.classList.toggle("open", opening));
      if (!opening) point(now.cursor);
    },
    i: () => view(all("#trace .cursor img"), $("#trace .cursor img")),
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
  viewer: {
    ArrowLeft: () => turn(-1),
    ArrowRight: () => turn(1),
    z: () => $("#viewer").classList.toggle("zoomed"),
    Escape: () => $("#viewer").close(),
  },
};

function keys() {
  if ($("#viewer").open) return KEYS.viewer;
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
  if (pressed && event.detail) leave();
});

$("#find-mode").oninput = findMode;
$("#note").oninput = () => rate({ note: $("#note").value });
$("#viewer img").onclick = KEYS.viewer.z;
window.onbeforeunload = (event) => void (unsaved && event.preventDefault());
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

review = await ask("traces");
if (review) {
  document.body.classList.toggle("labels", Boolean(review.labelling));
  $("#who-reviews").textContent = visible(`${review.dataset} · ${review.reviewer}`);
  const row = ({ code, name, definition }) =>
    Object.assign(button("", () => choose({ mode: code }), make("code", code), name), { title: visible(definition) });
  $("#modes").replaceChildren(...review.modes.map(row));
  const asked = Number(location.hash.slice(1)) - 1;
  open(review.traces[asked] ? asked : Math.max(0, review.traces.findIndex((slot) => slot.stage !== "done")));
}
