// A step's images, and the dialog that enlarges one.

import { $, all, button, make } from "./dom.js";

let enlarged = { images: [], index: 0 };
const turn = (by) => enlarge(enlarged.images, enlarged.images[enlarged.index + by] ?? null);
const DIALOG_KEYS = [
  ["ArrowLeft", "←", "Previous", () => turn(-1)],
  ["ArrowRight", "→", "Next", () => turn(1)],
  ["z", "z", "Zoom", zoom],
  ["Escape", "Esc", "Close", () => $("#viewer").close()],
];

function zoom() {
  $("#viewer").classList.toggle("zoomed");
  $("#viewer circle")?.scrollIntoView({ block: "center", inline: "center" });
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Its coordinates are the image's pixels, so it scales with the image. Each layer is one colour of the outline.
function pointerMark({ path, ends, size, label }) {
  const radius = Math.max(...size) / 60;
  const rings = () => ends.map(([cx, cy], n) => shape("circle", { cx, cy, r: n ? radius / 2 : radius }));
  const layers = ["dark", "light", "ink"].map((name) => shape("g", { class: name }, ...rings(), shape("polyline", { points: path.join(" ") })));
  return shape("svg", { class: "pointer", viewBox: `0 0 ${size.join(" ")}`, role: "img", "aria-label": label }, ...layers);
}

function newDialog() {
  const image = Object.assign(make("img"), { alt: "The image, enlarged", onclick: zoom });
  const caption = Object.assign(make("b"), { id: "caption" });
  const buttons = DIALOG_KEYS.map(([, sign, words, action]) => button("", action, make("kbd", sign), ` ${words}`));
  const dialog = Object.assign(make("dialog", Object.assign(make("div", make("span.stage", image)), { tabIndex: -1 }), make("p", caption, buttons)), { id: "viewer" });
  dialog.onkeydown = (event) => {
    event.stopPropagation(); // The page's own keys wait until it is closed.
    DIALOG_KEYS.find(([key]) => key === event.key)?.[3]();
  };
  return document.body.appendChild(dialog);
}

export function enlarge(images, image = images[0]) {
  if (!image) return;
  const dialog = $("#viewer") ?? newDialog();
  enlarged = { images, index: images.indexOf(image) };
  $("#viewer img").src = image.src;
  const mark = image.parentNode.querySelector(".pointer");
  $("#viewer .pointer")?.remove();
  if (mark) $("#viewer img").after(mark.cloneNode(true));
  $("#caption").textContent = mark?.ariaLabel ?? image.alt;
  dialog.showModal();
  $("#viewer div").focus();
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const rest = (tenths % 600) / 10;
  return `${Math.floor(tenths / 600)}:${rest < 10 ? "0" : ""}${rest}`;
}

export function gallery({ images, frame_times: times = [], pointer }) {
  const figures = images.map((src, n) => {
    if (!src) return make("p.absent", "An image is not shown: it is not PNG, JPEG, GIF or WebP.");
    const alt = pointer ? "The screen before the action" : n < times.length ? `Frame at ${clock(times[n])}` : `Image ${n + 1} of ${images.length}`;
    const image = Object.assign(make("img"), { src, alt });
    image.onclick = () => enlarge(all("img", image.closest("article")), image);
    return make("figure", image, pointer && pointerMark(pointer), n < times.length && make("figcaption", clock(times[n])));
  });
  return images.length > 0 && make(images.length > 2 ? "div.gallery.many" : "div.gallery", figures);
}
