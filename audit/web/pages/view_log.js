// How a row came to be: each request and reply of the injector, the checker and the grader, and each run, in order.

import { counted, make } from "./dom.js";
import { gallery } from "./pictures.js";
import { toolCall } from "./steps.js";
import { output, prose, titled } from "./text.js";
import { changed, link } from "./view_address.js";
import { loggedRuns } from "./view_fork.js";
import { sentence } from "./view_parts.js";

function message({ role, text, tool_calls: calls, images }) {
  return make("div.observed", make("h4", role), text && make("div.output", text), calls.map(toolCall), gallery({ images }));
}

function callCard({ title, model, request, reply, fault }) {
  const size = request.reduce((total, each) => total + each.text.length, 0);
  return make(
    "article.call",
    make("div.title", make("b", title), make("span.gap"), make("span.kind", model)),
    titled(`Request: ${counted(request.length, "message")}, ${counted(size, "character")}`, request.map(message)),
    make("div.reply", make("h4", reply ? "Reply" : "No reply"), reply && [prose(reply.text), reply.tool_calls.map(toolCall)], fault && make("p.fix", sentence(fault))),
  );
}

function runLine(run) {
  const name = run.opens ? link("", changed(run.query), run.name) : run.name;
  return make("article.ran", make("div.title", make("b", name), make(`span.pill.${run.result}`, run.said)), run.detail && output(run.detail));
}

function scoutingCard({ plans, passed_over: others }, n) {
  const plan = ({ step, mode, error }) => make("p.text", make("b", `Step ${step}, ${mode}. `), error);
  const none = plans ? "The injector proposed no plan that could be used." : "The injector could not scout this seed.";
  return make("article", make("h4", `Scouting ${n + 1}`), plans?.length ? plans.map(plan) : make("p", none), others.map((why) => make("p.hint", `Passed over: ${why}`)));
}

export function logParts(found) {
  const runs = new Map(loggedRuns(found).map((run) => [run.index, run]));
  const parts = found.log.map((entry, n) => {
    const node = entry.request ? callCard(entry) : runLine(runs.get(n));
    node.dataset.place = `c${n}`;
    const [name, gist] = entry.request ? [entry.title, entry.model] : [runs.get(n).name, runs.get(n).said];
    return { node, place: `c${n}`, entry: [make("span.number", String(n + 1)), make("b", name), make("span.gist", gist)] };
  });
  const none = !parts.length && make("p.absent", "No request of the injector, the checker or the grader is stored for it.");
  return { nodes: [found.scoutings.map(scoutingCard), parts.map((part) => part.node), none], outline: parts, fork: null };
}
