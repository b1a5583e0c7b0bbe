// Small pieces that several views draw.

import { $, button, make, visible } from "./dom.js";
import { load, stored } from "./view_address.js";

export const number = (count) => count.toLocaleString("en");
export const money = (dollars) => (dollars === null ? "price unknown" : `$${dollars.toFixed(dollars && dollars < 0.1 ? 4 : 2)}`);

// Our own sentences put settings and commands in backticks.
export const sentence = (text) => text.split("`").map((part, n) => (n % 2 ? make("code", part) : part));

export function notify(text) {
  $("#notice").replaceChildren(make("span", sentence(text)));
  $("#notice").hidden = !text;
}

export function outcomeTag(outcome) {
  const good = ["kept", "admitted", "published", "passed"].includes(outcome);
  return make(good ? "span.tag.good" : "span.tag", outcome);
}

export function saveButton(kind, query, name) {
  const save = async () => {
    const { html, warning } = await load(["file", kind], query);
    if (warning && !confirm(`${warning} Save it anyway?`)) return;
    const href = URL.createObjectURL(new Blob([html], { type: "application/octet-stream" }));
    Object.assign(make("a"), { href, download: `${visible(name)}.html` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return !stored && button(".plain", () => save().catch((error) => alert(visible(error.message))), "Save as one file");
}
