// One trace, attempt or seed: its outcome and evidence, its outline, and the keys that move through it.

import { $, all, button, counted, make } from "./dom.js";
import { enlarge } from "./pictures.js";
import { evidence, told } from "./steps.js";
import { quote, setOpen, titled, toggleFolds } from "./text.js";
import { address, changed, here, link, load, stored } from "./view_address.js";
import { forkedRun, loggedRuns, plainRun } from "./view_fork.js";
import { logParts } from "./view_log.js";
import { money, outcomeTag, saveButton, sentence } from "./view_parts.js";
import { lastTable } from "./view_table.js";

let opened = { key: null, found: null }; // So that a change of branch or tab asks for nothing twice.

function facts({ row, mode, labelled, run }) {
  const fact = (title, ...value) => value[0] !== null && value[0] !== undefined && make("div", make("dt", title), make("dd", value.map((each) => (typeof each === "number" ? String(each) : each))));
  return make(
    "dl.facts",
    labelled && fact("Who", row.who),
    fact(labelled ? "When" : "Step", row.step === null || !labelled ? row.step : `Step ${row.number ?? row.step}`),
    run && fact("Length", counted(run.steps.length, "step")),
    fact("Mode", row.mode, mode && Object.assign(make("span", ` ${mode.name}`), { title: mode.definition })),
    fact("Origin", row.origin),
    fact("Source", row.source),
    fact("Task", row.task_id),
    fact("Model", row.model),
    row.calls !== null && fact("Cost", `${counted(row.calls, "call")}, ${money(row.dollars)}`),
  );
}

function summary(found) {
  const { row, kind, plan, evidence: made } = found;
  const at = lastTable.ids.indexOf(row.id);
  const sibling = (by, text) => at >= 0 && lastTable.ids[at + by] && link(`.plain.${by > 0 ? "next" : "previous"}`, { view: here().view, id: lastTable.ids[at + by] }, text);
  const links = [
    at >= 0 && link(".plain", lastTable.to, "Back to the table"),
    sibling(-1, "Previous"),
    sibling(1, "Next"),
    make("span.gap"),
    !stored && found.has_seed && kind !== "seeds" && link(".plain", { view: "seed", id: row.seed_id }, "Its seed"),
    !stored && found.has_seed && link(".plain", { view: "attempts", query: { seed: row.seed_id } }, "Attempts on this seed"),
    saveButton(kind, { id: row.id }, row.id),
  ];
  const brief = made?.private?.map((each) => titled(`What ${each.speaker} was told in private`, make("div.output", each.text)));
  return make(
    "article.summary",
    make("div.title", make("h2", `${kind[0].toUpperCase()}${kind.slice(1, -1)} ${row.id}`), outcomeTag(row.outcome)),
    facts(found),
    found.outcome && row.outcome !== "published" && make("p.outcome", sentence(found.outcome)),
    quote("The reason", found.reason),
    found.fix && make("p.fix", "If many end so: ", sentence(found.fix)),
    !made && plan && quote("The planned error", plan.error),
    found.labelled && make("div.evidence", evidence(made, found.logged_reason), brief),
    [...found.notes, !found.shareable && "This benchmark forbids resharing its tasks."].map((note) => note && make("p.hint", sentence(note))),
    make("div.title.links", links),
  );
}

function showPrompts(run) {
  const folds = run.prompts.map((prompt) => told(run, prompt)).filter(Boolean);
  if (folds.length === 1) setOpen(folds[0], true);
  const dialog = make("dialog.prompts", make("div.title", make("h2", "System prompts and tools"), make("span.gap"), button(".plain", () => dialog.close(), "Close")), folds);
  Object.assign(dialog, { onclose: () => dialog.remove(), onclick: (event) => event.target === dialog && event.offsetX < 0 && dialog.close() });
  $("#page").appendChild(dialog).showModal();
}

export function goToPlace(place) {
  const card = all("[data-place]").find((node) => node.dataset.place === place);
  if (!card) return;
  all(".cursor").forEach((node) => node.classList.remove("cursor"));
  const entry = all("#outline button").find((node) => node.value === place);
  [card, entry].forEach((node) => node?.classList.add("cursor"));
  entry?.scrollIntoView({ block: "nearest" });
  // The fork's headings, which name its branches, stand just above its steps.
  (card.matches(".forked") ? card.previousElementSibling : card).scrollIntoView({ block: "start" });
  history.replaceState(history.state, "", address(changed({ step: place })));
}

function outlineOf(parts) {
  const entry = ({ heading, entry: cells, place, marked }) =>
    heading ? make("h4", heading) : Object.assign(button(marked ? `.${marked}` : "", () => goToPlace(place), cells), { value: place });
  return Object.assign(make("nav", parts.map(entry)), { id: "outline", ariaLabel: "Outline" });
}

// The outline of a narrow page.
function jumpList(parts) {
  const text = (part) => part.heading ?? part.entry.map((cell) => cell.textContent).join(" ").slice(0, 60);
  const list = make("select.jump", make("option", "Go to…"), parts.map((part) => Object.assign(make("option", text(part)), { value: part.place, disabled: Boolean(part.heading) })));
  return Object.assign(list, { ariaLabel: "Go to a step", onchange: () => goToPlace(list.value) });
}

async function bodyOf(found, path, query) {
  const other = async (side) => {
    const entry = loggedRuns(found).find((run) => run.side === side && String(run.index) === query[side]);
    return entry && { entry, run: await load([...path, query[side]]) };
  };
  if (query.tab === "log" || !(found.run ?? found.passing)) return logParts(found);
  const [single, bad, good] = await Promise.all(["run", "bad", "good"].map(other));
  const headed = (text, made) => ({ ...made, nodes: [make("h3.shared", text), made.nodes] });
  if (single) return headed(`${single.entry.name}, which ${single.entry.result === "void" ? "has " : ""}${single.entry.said}`, plainRun(single.run, { result: single.entry }));
  if (found.run && found.passing && found.step !== null) return forkedRun(found, { bad, good });
  const marks = { decoys: found.decoy_steps, mark: found.step };
  if (found.run) return plainRun(found.run, { ...marks, words: found.row.origin === "injected" ? "Injected" : "The error" });
  return headed(found.why_no_run, plainRun(found.passing, { ...marks, words: "The error was to go here" }));
}

export async function rowView({ view, id, query }) {
  const path = [`${view}s`, id];
  if (opened.key !== path.join("/")) opened = { found: await load(path), key: path.join("/") };
  const { found } = opened;
  const body = await bodyOf(found, path, query);
  const run = found.run ?? found.passing;
  const tab = (text, name) => Object.assign(link(".tab", changed({ tab: name, step: "", run: "" }), text), { ariaCurrent: (run ? (query.tab ?? "") : "log") === name ? "page" : null });
  const hasLog = found.log.length > 0 || found.scoutings.length > 0;
  const bar = make(
    "div.bar",
    run && tab(found.run && found.passing ? "The fork" : "The run", ""),
    hasLog && tab(`Requests and runs (${found.log.length})`, "log"),
    make("span.gap"),
    body.outline.length > 0 && jumpList(body.outline),
    body.fork !== null && button(".plain.to-fork", () => goToPlace(body.fork), make("kbd", "l"), " The marked step"),
    run?.prompts?.some((each) => each.system || each.tools.length) && button(".plain.to-prompts", () => showPrompts(run), make("kbd", "s"), " Prompts and tools"),
    button(".plain", () => toggleFolds($(".runs")), "Unfold all"),
  );
  const draw = () => make("div.row", outlineOf(body.outline), make("div.column", summary(found), bar, make("div.runs", body.nodes)));
  return { title: `${view} ${found.row.id}`, draw, place: query.step };
}

export const forgetRow = () => (opened = { key: null, found: null });

function move(by) {
  const places = all("#outline button").map((node) => node.value);
  const at = places.indexOf($("[data-place].cursor")?.dataset.place);
  goToPlace(places[Math.max(0, Math.min(at + by, places.length - 1))]);
}

export const ROW_KEYS = {
  j: () => move(1),
  k: () => move(-1),
  l: () => $(".to-fork")?.click(),
  s: () => $(".to-prompts")?.click(),
  e: () => $("[data-place].cursor") && toggleFolds($("[data-place].cursor")),
  i: () => enlarge(all("[data-place].cursor img")),
  n: () => $("a.next")?.click(),
  p: () => $("a.previous")?.click(),
};
