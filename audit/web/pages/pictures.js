// A step's images, and the dialog that enlarges one.

import { $, all, button, make } from "./dom.js";

let enlarged = { images: [], index: 0 };
const turn = (by) => enlarge(enlarged.images, enlarged.images[enlarged.index + by] ?? null);
const DIALOG_KEYS = [
  ["ArrowLeft", "←", "Previous", () => turn(-1)],
  ["ArrowRight", "→", "Next", () => turn(1)],
  ["z", "z", "Zoom", () => $("#viewer").classList.toggle("zoomed")],
  ["Escape", "Esc", "Close", () => $("#viewer").close()],
];

function newDialog() {
  const image = Object.assign(make("img"), { alt: "The image, enlarged", onclick: DIALOG_KEYS[2][3] });
  const caption = Object.assign(make("b"), { id: "caption" });
  const buttons = DIALOG_KEYS.map(([, sign, words, action]) => button("", action, make("kbd", sign), ` ${words}`));
  const dialog = Object.assign(make("dialog", Object.assign(make("div", image), { tabIndex: -1 }), make("p", caption, buttons)), { id: "viewer" });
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
  $("#caption").textContent = image.alt;
  dialog.showModal();
  $("#viewer div").focus();
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const rest = (tenths % 600) / 10;
  return `${Math.floor(tenths / 600)}:${rest < 10 ? "0" : ""}${rest}`;
}

export function gallery({ images, frame_times: times = [] }) {
  const figures = images.map((src, n) => {
    if (!src) return make("p.absent", "An image is not shown: it is not PNG, JPEG, GIF or WebP.");
    const alt = n < times.length ? `Frame at ${clock(times[n])}` : `Image ${n + 1} of ${images.length}`;
    const image = Object.assign(make("img"), { src, alt });
    image.onclick = () => enlarge(all("img", image.closest("article")), image);
    return make("figure", image, n < times.length && make("figcaption", clock(times[n])));
  });
  return images.length > 0 && make(images.length > 2 ? "div.gallery.many" : "div.gallery", figures);
}
