// Whatever a trace holds reaches a page as text nodes, through `make`. The pages' policy refuses HTML strings.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Control characters cannot be seen, and direction overrides would show a reader other words than the agent wrote.
const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ufff9-\ufffb]/g;

export function visible(child) {
  const escaped = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return typeof child === "string" ? child.replace(/\r(?=\n|$)/g, "").replace(CONTROL, escaped) : child;
}

export function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) node.append(visible(child));
  return node;
}

export function button(spec, onclick, ...children) {
  return Object.assign(make(`button${spec}`, children), { onclick, type: "button" });
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = dark ? "light" : "dark";
}

export function restoreTheme() {
  if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
}
