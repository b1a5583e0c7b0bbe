// The tables of traces, attempts and seeds, with their filters.

import { $, all, make, visible } from "./dom.js";
import { address, changed, here, link, load, stored } from "./view_address.js";
import { money, number, outcomeTag, saveButton } from "./view_parts.js";

const FILTERS = { source: "Source", model: "Model", origin: "Origin", mode: "Mode", outcome: "Outcome", found_blind: "Found blind", split: "Split" };
const TITLES = { ...FILTERS, who: "Who", step: "Step", steps: "Length", calls: "Calls", dollars: "Cost" };
const COLUMNS = {
  traces: ["source", "model", "origin", "mode", "who", "step", "steps", "found_blind", "outcome"],
  attempts: ["source", "model", "origin", "mode", "step", "steps", "outcome", "calls", "dollars"],
  seeds: ["source", "model", "steps", "outcome"],
};
const NUMBERS = ["step", "steps", "calls", "dollars"];
const TYPING_MS = 200;

// The last table's address and rows, for a row's way back and on.
export const lastTable = { to: null, ids: [] };

function cell(row, name) {
  const value = name === "step" ? (row.number ?? row.step) : row[name];
  const shown = value === null ? "" : name === "outcome" ? outcomeTag(value) : name === "dollars" ? money(value) : typeof value === "boolean" ? (value ? "yes" : "no") : String(value);
  const node = make(NUMBERS.includes(name) ? "td.right" : `td.${name}`, shown);
  node.dataset.title = TITLES[name];
  return node;
}

function heading(name, title) {
  const { sort, down } = here().query;
  const to = changed({ sort: name, down: sort === name && !down ? 1 : "", page: "" });
  const node = make(NUMBERS.includes(name) ? "th.right" : "th", stored ? title : link("", to, title, sort === name && (down ? " ↓" : " ↑")));
  return Object.assign(node, { ariaSort: sort === name ? (down ? "descending" : "ascending") : null });
}

function rowsTable(kind, rows) {
  const telling = (row, name) => row[name] !== null && row[name] !== "published";
  const columns = COLUMNS[kind].filter((name) => rows.some((row) => telling(row, name)));
  const line = (row) => {
    const open = link(".open", { view: kind.slice(0, -1), id: row.id }, make("code", row.id), make("span.hint", row.task_id !== row.id && ` ${row.task_id}`));
    const first = make("td.first", open, row.gist && make("p.gist", row.gist), row.detail && make("p.gist.hint", row.detail));
    // A click that ends a selection, or that is on the link itself, is not the row's.
    return Object.assign(make("tr", first, columns.map((name) => cell(row, name))), { onclick: (event) => event.target.closest("a") || String(getSelection()) || open.click() });
  };
  const head = make("tr", heading("task_id", "Id and task"), columns.map((name) => heading(name, kind === "attempts" && name === "steps" ? "Seed's length" : TITLES[name])));
  return make("div.rows", make("table", make("thead", head), make("tbody", rows.map(line))));
}

function go(query, replace = false) {
  const to = address(changed({ ...query, page: "" }));
  replace ? location.replace(to) : (location.hash = to);
}

function field(name, label, attributes) {
  const input = Object.assign(make("input"), { name, ariaLabel: label, placeholder: label, autocomplete: "off", value: here().query[name] ?? "", ...attributes });
  let timer;
  // One entry in the history for all that is typed into an empty field.
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (!input.isConnected || !input.validity.valid) return;
      go({ [name]: input.value }, name in here().query);
      input.dataset.led = location.hash; // More may be typed before that address is drawn.
    }, TYPING_MS);
  };
  return input;
}

function choice(name, counts, modes) {
  const now = here().query[name] ?? "";
  const values = Object.entries({ ...(now && { [now]: 0 }), ...counts });
  const option = (value, text) => Object.assign(make("option", text), { value, selected: value === now });
  const options = values.map(([value, count]) => option(value, `${value} ${(name === "mode" && modes[value]) || ""} (${number(count)})`));
  const select = make(now ? "select.set" : "select", option("", `${FILTERS[name]}: any`), options);
  return (now || values.some(([value]) => value !== "none")) && Object.assign(select, { name, ariaLabel: FILTERS[name], onchange: () => go({ [name]: select.value }) });
}

function pager({ page, pages }) {
  const to = (other, text) => (other >= 1 && other <= pages ? link(".plain", changed({ page: other }), text) : make("span.plain.nothing", text));
  return pages > 1 && make("nav.pager", to(page - 1, "Previous"), `Page ${page} of ${number(pages)}`, to(page + 1, "Next"));
}

export async function tableView({ view: kind, query }, about) {
  const found = await load([kind], query);
  Object.assign(lastTable, { to: here(), ids: found.rows.map((row) => row.id) });
  const draw = () => {
    // The fields that are typed in stay as they are, with their cursor.
    const page = $(`.table.${kind}`) ?? make(`div.table.${kind}`, !stored && make("div.filters",
      field("search", kind === "attempts" ? "Search ids, plans and reasons" : "Search ids, tasks and steps", { type: "search" }),
      make("div.choices"),
      field("min_steps", "Min steps", { type: "number", min: 0 }),
      field("max_steps", "Max steps", { type: "number", min: 0 }),
    ), make("div.found"));
    const moved = page.dataset.address !== location.hash;
    for (const input of moved ? all("input", page) : []) {
      if (input.dataset.led !== location.hash) input.value = query[input.name] ?? "";
      delete input.dataset.led;
    }
    const focused = document.activeElement.matches("select") && document.activeElement.name;
    // A list that is open would close under the reader's hand, if new rows had it drawn anew.
    if (!focused || moved) page.querySelector(".choices")?.replaceChildren(...Object.keys(FILTERS).map((name) => choice(name, found.choices[name], found.modes)).filter(Boolean));
    page.dataset.address = location.hash;
    if (focused) page.querySelector(`select[name=${focused}]`)?.focus();
    const filtered = Object.keys(query).some((name) => !["sort", "down", "page"].includes(name));
    const summary = make(
      "div.title",
      make("b.total", `${number(found.total)} of ${number(Math.max(about.counts[kind], found.total))} ${kind}`),
      query.seed && make("span.hint", `on the seed ${visible(query.seed)}`),
      filtered && link(".plain", { view: kind }, "Clear the filters"),
      about.reading && make("span.hint", "Still reading…"),
      make("span.gap"),
      found.total > 0 && saveButton(kind, query, `${about.name}-${kind}`),
    );
    const empty = make("p.absent", about.reading ? "Nothing yet." : filtered ? "No row meets these filters." : `There are no ${kind}.`);
    page.querySelector(".found").replaceChildren(summary, found.total ? rowsTable(kind, found.rows) : empty, pager(found) || "");
    return page;
  };
  return { title: kind[0].toUpperCase() + kind.slice(1), draw, follows: JSON.stringify([found, about]) };
}
