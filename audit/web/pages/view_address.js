// Where the viewer is, and where its data comes from. All of a view's state is in its address, after the `#`.

import { $, make } from "./dom.js";

// A saved file holds its answers, and has no server.
export const stored = $("#stored") && JSON.parse($("#stored").textContent).answers;

export function here() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const [view, ...id] = path.split("/");
  return { view, id: decodeURIComponent(id.join("/")), query: Object.fromEntries(new URLSearchParams(query)) };
}

function queryText(query) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "")));
  return text && `?${text}`;
}

export const address = ({ view, id, query = {} }) => `#/${view}${id ? `/${encodeURIComponent(id)}` : ""}${queryText(query)}`;
export const changed = (query) => ({ ...here(), query: { ...here().query, ...query } });
export const link = (spec, to, ...children) => Object.assign(make(`a${spec}`, children), { href: address(to) });

export async function request(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(120_000), ...options }).catch(() => {
    throw new Error("The server does not answer. Run `warmstart view` again, and open the address that it prints.");
  });
  if (response.ok) return response;
  const { error, reviewing } = await response.json();
  throw Object.assign(new Error(error), { reviewing });
}

export async function load(parts, query = {}) {
  if (!stored) return (await request(`api/${parts.map(encodeURIComponent).join("/")}${queryText(query)}`)).json();
  if (!Object.hasOwn(stored, parts.join("/"))) throw new Error("That is not in this file. `warmstart view` shows all of the data.");
  return stored[parts.join("/")];
}
