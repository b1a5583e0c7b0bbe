// The overview: progress, dollars, and what became of each source's seeds and attempts. Each count is a link to its rows.

import { counted, make } from "./dom.js";
import { titled } from "./text.js";
import { link, load } from "./view_address.js";
import { money, number, sentence } from "./view_parts.js";

const sum = (counts) => counts.reduce((total, count) => total + count, 0);
const total = (outcomes) => sum(outcomes.map((each) => each.count));
const countOf = (outcomes, name) => outcomes.find((each) => each.name === name)?.count ?? 0;
const rowsLink = (view, query, count) => (count ? link(".count", { view, query }, number(count)) : make("span.count.nothing", "0"));

const warning = (text) => make("p.text.warning", sentence(text));

function meter(share, spec = "") {
  const fill = make("i");
  fill.style.width = `${Math.min(100, share * 100)}%`;
  return make(`span.meter${spec}`, fill);
}

function stages(part, query, isRun) {
  const stage = (label, view, count, more) => make("li", rowsLink(view, { ...query, ...more }, count), make("span", label));
  const traces = Object.entries(part.traces);
  if (!isRun) return make("ol.stages", stage("runs", "traces", sum(Object.values(part.traces))), traces.map(([outcome, count]) => stage(outcome, "traces", count, { outcome })));
  return make(
    "ol.stages.funnel",
    stage(countOf(part.seeds, "decoy") ? "tasks run, and decoys" : "tasks run", "seeds", total(part.seeds)),
    stage("became seeds", "seeds", countOf(part.seeds, "admitted"), { outcome: "admitted" }),
    stage("attempts", "attempts", total(part.attempts)),
    stage("kept", "attempts", countOf(part.attempts, "kept"), { outcome: "kept" }),
    stage("traces", "traces", sum(Object.values(part.traces))),
  );
}

function outcomes(title, view, listed, source) {
  const all = total(listed);
  // Some loss is usual, so a fix is offered only for a large one, and for the attempts' largest.
  const worst = view === "attempts" && listed.find((each) => !each.good);
  const line = (each) =>
    make(
      "li",
      rowsLink(view, { source, outcome: each.name }, each.count),
      meter(each.count / all, each.good ? ".good" : ""),
      make("div", make("b", each.name), each.meaning && make("span.hint", " ", sentence(each.meaning)),
        each.fix && each.count >= all / (each === worst ? 10 : 4) && make("p.fix", sentence(each.fix))),
    );
  return listed.length > 0 && make("section", make("h4", title), make("ul.outcomes", listed.map(line)));
}

function sourceCard(part) {
  const { name: source, too_short: short, dollars } = part;
  const traces = sum(Object.values(part.traces));
  const cost = dollars !== null && money(dollars) + (traces ? `, ${money(dollars / traces)} a trace` : "");
  const shortOnes = short && rowsLink("seeds", { source, outcome: "admitted", max_steps: short.min_steps - 1 }, short.count);
  return make(
    "article.source",
    make("div.title", make("h2", source), make("span.gap"), make("span.hint", [...part.models, cost].filter(Boolean).join(" · "))),
    stages(part, { source }, true),
    make("div.halves", outcomes("Seeds", "seeds", part.seeds, source), outcomes("Attempts", "attempts", part.attempts, source)),
    short && make("p", shortOnes, sentence(` of the seeds ${short.count > 1 ? "are" : "is"} not used, since \`min_steps\` is ${short.min_steps}.`)),
  );
}

function breakdown(field, lines, notes = {}) {
  const withAttempts = lines.some((each) => each.attempts);
  const line = ({ name, traces, attempts }) =>
    make(
      "tr",
      make("th", name, Object.hasOwn(notes, name) && make("span.hint", ` ${notes[name]}`)),
      withAttempts && make("td.right", rowsLink("attempts", { [field]: name }, attempts)),
      make("td.right", rowsLink("traces", { [field]: name }, traces)),
    );
  const head = make("tr", make("th", `By ${field}`), withAttempts && make("th.right", "Attempts"), make("th.right", "Traces"));
  return lines.some((each) => each.name !== "none") && make(`article.by-${field}`, make("table.small", make("thead", head), make("tbody", lines.map(line))));
}

function progress({ progress: going, target, cost, all, version }) {
  const traces = sum(Object.values(all.traces));
  const ago = (seconds) => (seconds < 60 ? "under a minute" : seconds < 7200 ? counted(Math.floor(seconds / 60), "minute") : counted(Math.floor(seconds / 3600), "hour"));
  const idle = going?.idle_seconds === null ? "No call has been made yet." : going && `The last call was ${ago(going.idle_seconds)} ago.`;
  const spent = cost && `${counted(cost.calls, "call")}, ${money(cost.dollars)}${cost.dollars && traces ? `, ${money(cost.dollars / traces)} a trace` : ""}`;
  return [
    make("div.title", make("h2", `${number(traces)} of ${counted(target ?? traces, "trace")}`), version && make("span.tag", `Version ${version}`), make("span.gap"), make("span.spent", spent)),
    target > 0 && meter(traces / target, ".good.wide"),
    cost?.assumed > 0 && make("p.hint", `${money(cost.assumed)} of that is the worst case of calls that were cut short, which may have been billed less.`),
    cost?.of_no_source > 0 && make("p.hint", `${money(cost.of_no_source)} went on jobs that are unfinished or of an earlier recipe, and is in no source's cost.`),
    going && make("p.going", `The run is going on, or was cut short, so this is read from its store. ${counted(going.unfinished, "job")} unfinished. ${idle}`),
  ];
}

export async function overviewView() {
  const found = await load(["overview"]);
  const draw = () => {
    const sources = found.sources.map((each) => ({ name: each.name, traces: sum(Object.values(each.traces)) }));
    const modelCosts = Object.fromEntries(Object.entries(found.model_dollars).map(([name, dollars]) => [name, money(dollars)]));
    const warnings = [...found.warnings, found.more_faults > 0 && `${number(found.more_faults)} more cannot be read. \`warmstart audit\` lists them.`].filter(Boolean);
    return make(
      "div.overview",
      make("article", found.is_run && progress(found), stages(found.all, {}, found.is_run), found.recipe && titled("The recipe", make("pre", found.recipe))),
      warnings.length > 0 && make("article", make("h4", "Warnings"), warnings.map(warning)),
      found.is_run && found.sources.map(sourceCard),
      make("div.breakdowns", !found.is_run && breakdown("source", sources), Object.entries(found.by).map(([field, lines]) => breakdown(field, lines, { mode: found.modes, model: modelCosts }[field]))),
    );
  };
  const idle = found.progress && Math.floor(found.progress.idle_seconds / 60);
  return { title: "Overview", draw, follows: JSON.stringify({ ...found, progress: [idle, found.progress?.unfinished] }) };
}
