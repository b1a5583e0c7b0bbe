// The cursor, which is the card that the keys act on. It follows the scrolling, so that it is always in view.

import { $, all } from "./dom.js";

export function mark(name, index, selector) {
  for (const list of ["#trace", "#outline"])
    all(`${list} > ${selector}`).forEach((node, n) => node.classList.toggle(name, n === index));
}

const cards = () => all("#trace > article");
export const focusTrace = () => $("#trace").focus({ preventScroll: true });

function place(card) {
  mark("cursor", cards().indexOf(card), "*");
  $("#outline .cursor")?.scrollIntoView({ block: "nearest" });
}

// A sliver at the edge does not count.
function inView(card) {
  const [box, view] = [card, $("#trace")].map((node) => node.getBoundingClientRect());
  return Math.min(box.bottom, view.bottom) - Math.max(box.top, view.top) >= Math.min(box.height, view.height / 2, 64) - 1;
}

// The step that it is on, or -1 on the task. One that has left the view moves to the card in the middle.
export function cursor() {
  const view = $("#trace").getBoundingClientRect();
  const reaches = (card) => card.getBoundingClientRect().bottom >= view.top + view.height / 2;
  if ($("#trace > .cursor") && !inView($("#trace > .cursor"))) place(cards().find(reaches) ?? cards().at(-1));
  return cards().indexOf($("#trace > .cursor")) - 1;
}

export function point(index, scroll = true) {
  const card = cards()[Math.max(0, index + 1)] ?? cards().at(-1);
  place(card);
  if (scroll) card.scrollIntoView({ block: card.offsetHeight < $("#trace").clientHeight * 0.8 ? "center" : "start" });
  focusTrace();
}

$("#trace").addEventListener("scroll", cursor, { passive: true });
// The browser's Find is about to open a fold.
$("#trace").addEventListener("beforematch", (event) => place(event.target.closest("article")));
