// The viewer: it draws the view that the address names, and keeps the overview and the tables up to date.

import { $, make, restoreTheme, switchTheme, visible } from "./dom.js";
import { address, here, link, load, request, stored } from "./view_address.js";
import { overviewView } from "./view_overview.js";
import { notify, number, sentence } from "./view_parts.js";
import { forgetRow, goToPlace, ROW_KEYS, rowView } from "./view_row.js";
import { tableView } from "./view_table.js";

const TABLES = ["traces", "attempts", "seeds"];
const VIEWS = { overview: overviewView, review: reviewView, trace: rowView, attempt: rowView, seed: rowView, traces: tableView, attempts: tableView, seeds: tableView };
const FOLLOW_MS = 2000;
const READING_MS = 300;

let visits = 0; // An answer to an earlier address is dropped.
let drawn = { follows: null, where: null };
let followTimer;

function reviewView() {
  const name = Object.assign(make("input"), { required: true, name: "reviewer", value: localStorage.reviewer ?? "" });
  const size = Object.assign(make("input"), { required: true, name: "sample", type: "number", min: 1, value: 50 });
  const start = async () => {
    await request("api/review", { method: "POST", body: JSON.stringify({ reviewer: name.value.trim(), sample: Number(size.value) }) });
    localStorage.reviewer = name.value;
    location.href = "review/";
  };
  const about = [
    "You pick the step and the mode blind, then see the label and rate it. For logs that have no label, your pick becomes one.",
    "Until each trace of the sample has a pick, the other views are closed. A pick is not blind if you have seen its label here, so give a second reader `warmstart review`, which serves nothing else.",
  ];
  const form = make("form", make("label", "Your name", name), make("label", "Traces to review", size), make("button.primary", "Start the review"));
  form.onsubmit = (event) => (event.preventDefault(), start().catch((error) => notify(error.message)));
  return { title: "Review", draw: () => make("article.start", make("h2", "Review a sample"), about.map((text) => make("p", sentence(text))), form) };
}

function drawTabs(about, view) {
  const tab = (name, count) =>
    Object.assign(link(".tab", { view: name }, name[0].toUpperCase() + name.slice(1), count !== undefined && make("small", number(count))), {
      ariaCurrent: [name, name.slice(0, -1)].includes(view) ? "page" : null,
    });
  const tables = TABLES.filter((kind) => (stored ? about.counts[kind] : about.is_run || kind === "traces"));
  $("#tabs").replaceChildren(make("div", !stored && tab("overview"), tables.map((kind) => tab(kind, about.counts[kind])), !stored && tab("review")));
  $("#name").textContent = visible(about.name);
}

// A saved file opens on its one row, or on its first table.
function startingPlace({ counts }) {
  if (!stored) return { view: "overview" };
  const kind = TABLES.find((each) => counts[each]);
  const single = TABLES.reduce((rows, each) => rows + counts[each], 0) === 1;
  return single ? { view: kind.slice(0, -1), id: stored[kind].rows[0].id } : { view: kind };
}

function drawView(view, where, following) {
  const same = drawn.where?.view === where.view && drawn.where.id === where.id && drawn.where.query.page === where.query.page;
  const [node, left] = [view.draw(), scrollY];
  if (node !== $("#page").firstChild) $("#page").replaceChildren(node);
  drawn = { follows: view.follows, where };
  if (following) return scrollTo(0, left);
  if (view.place) goToPlace(view.place);
  // Another tab of the same row starts at its top, under the bar.
  else scrollTo(0, same ? Math.min(left, $(".summary")?.getBoundingClientRect().bottom + scrollY || left) : 0);
  if (history.state) scrollTo(0, history.state.scrolled);
}

async function show(following = false) {
  const visit = (visits += 1);
  clearTimeout(followTimer);
  let wait = following && FOLLOW_MS;
  try {
    const about = await load(["about"]);
    if (!here().view) history.replaceState(null, "", address(startingPlace(about)));
    const where = here();
    if (!Object.hasOwn(VIEWS, where.view)) throw new Error("There is no such page.");
    if (VIEWS[where.view] !== rowView) forgetRow();
    if (!following) drawTabs(about, where.view);
    const view = await VIEWS[where.view](where, about);
    if (visit !== visits) return;
    notify("");
    document.title = visible(`${view.title} · ${about.name}`);
    if (!following || view.follows !== drawn.follows) {
      drawTabs(about, where.view);
      drawView(view, where, following);
    }
    wait = view.follows && !stored && (about.reading ? READING_MS : FOLLOW_MS);
  } catch (error) {
    if (visit !== visits) return;
    notify(error.message);
    if (following && !error.reviewing) drawn.follows = null;
    else {
      forgetRow();
      drawn = { follows: null, where: null };
      const onward = error.reviewing ? Object.assign(make("a", "Go on with the review"), { href: "review/" }) : link("", { view: "" }, "Go to the start");
      $("#page").replaceChildren(make("article.start", onward));
    }
  }
  if (wait) followTimer = setTimeout(() => (document.hidden ? (document.onvisibilitychange = resume) : show(true)), wait);
}

function resume() {
  document.onvisibilitychange = null;
  if (VIEWS[here().view] === overviewView || TABLES.includes(here().view)) show(true);
}

// Back returns to where the reader was, though each view is drawn anew.
history.scrollRestoration = "manual";
const keepScroll = () => history.replaceState({ scrolled: scrollY }, "");
document.addEventListener("click", (event) => event.target.closest("a[href^='#']") && keepScroll(), true);
addEventListener("hashchange", () => show());
// A page that the browser kept whole may hold labels from before a review began.
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select") || $("dialog[open]")) return;
  const action = { t: switchTheme, "/": () => $("input[type=search]")?.select(), ...($(".row") && ROW_KEYS) }[event.key];
  if (action) event.preventDefault(), action();
});
$("#theme").onclick = switchTheme;
restoreTheme();
show();
