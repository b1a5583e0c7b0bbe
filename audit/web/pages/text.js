// Long text as prose, code and diffs, folded so that the browser's Find still reaches it.

import { all, button, counted, make } from "./dom.js";

export const LONG = { characters: 1400, lines: 18 };
// A reply is folded later than an observation, since the error lies in a reply.
export const LONG_REPLY = { characters: 3000, lines: 40 };

// A block is the element's `spec`, its `text`, and perhaps a `title`. Code keeps its fences: a broken one can be the error.
export function proseBlocks(text) {
  const parts = text.split(/(^```.*\n[^]*?\n```[ \t]*$|<code>[^]*?<\/code>)/m);
  return parts.flatMap((part, n) => (part.trim() ? { spec: n % 2 ? "pre" : "div.text", text: part.replace(/^\n+|\n+$/g, "") } : []));
}

// Only the lines after a hunk's header are coloured, since a list's items start with a dash too.
function diffLines(text) {
  const kinds = { "+": "span.added", "-": "span.removed", "@": "span.hunk" };
  let indent = null;
  return text.split(/^/m).map((line) => {
    const header = line.match(/^( *)(@@ .*@@|\*\*\* Begin Patch|```(diff|patch)\b)/);
    if (header) indent = header[1].length;
    else if (indent !== null && !/^([-+ @\\\n]|\*\*\* )/.test(line.slice(indent) || "\n")) indent = null;
    return indent !== null && kinds[line[indent]] ? make(kinds[line[indent]], line) : line;
  });
}

// The block as nodes: one, or two if `cut` falls inside it.
function drawBlock({ spec, text, title }, cut = Infinity) {
  const pieces = /@@|\*\*\* Begin|```(diff|patch)/.test(text) && spec !== "div.text" ? diffLines(text) : [text];
  if (cut >= text.length) return [make(spec, title, pieces)];
  const halves = [[], []];
  for (const piece of pieces) {
    if (typeof piece === "string" && cut > 0 && cut < piece.length) {
      halves[0].push(piece.slice(0, cut));
      halves[1].push(piece.slice(cut));
    } else halves[cut > 0 ? 0 : 1].push(piece);
    cut -= (piece.textContent ?? piece).length;
  }
  return [make(`${spec}.cut`, title, halves[0]), make(`${spec}.continued`, halves[1])];
}

// At the end of a line if there is one, since Find does not match across the cut.
function cutAt(text, { characters, lines }) {
  const head = text.slice(0, characters).split(/^/m).slice(0, lines).join("");
  const [line, word] = ["\n", " "].map((gap) => head.lastIndexOf(gap) + 1);
  return head.length === text.length ? head.length : line > head.length / 2 ? line : word || head.length;
}

export function setOpen(fold, open) {
  fold.classList.toggle("open", open);
  fold.querySelector(":scope > .rest").hidden = open ? false : "until-found";
  fold.querySelector(":scope > .more").ariaExpanded = open;
}

// Opens all the folds in `root`, or closes them if all are open. Returns whether they are open now.
export function toggleFolds(root) {
  const opening = Boolean(root.querySelector(".fold:not(.open)"));
  all(".fold", root).forEach((fold) => setOpen(fold, opening));
  return opening;
}

function foldOf(spec, label, order) {
  const more = button(".more", () => setOpen(fold, !fold.classList.contains("open")), label);
  const rest = make("div.rest");
  const fold = make(spec, order(more, rest));
  rest.addEventListener("beforematch", () => setOpen(fold, true));
  setOpen(fold, false);
  return [fold, rest];
}

export function folded(blocks, limit = LONG) {
  const whole = blocks.map((block) => block.text).join("\n");
  // A fold that hides only a line or two saves nothing.
  if (cutAt(whole, { characters: limit.characters * 1.2, lines: limit.lines + 4 }) === whole.length) return blocks.map((block) => drawBlock(block));
  const [head, tail] = [[], []];
  let room = cutAt(whole, limit);
  for (const block of blocks) {
    const [first, second] = drawBlock(block, room > 0 ? room : Infinity);
    (room > 0 ? head : tail).push(first);
    if (second) tail.push(second);
    room -= block.text.length + 1;
  }
  const label = [make("span", `Show all ${counted(whole.length, "character")}`), make("i", "Fold")];
  const [fold, rest] = foldOf("div.fold", label, (more, rest) => [make("div.window", head), rest, more]);
  rest.append(make("div.window", tail));
  return fold;
}

// A title, with all of its contents folded under it.
export function titled(title, ...contents) {
  const [fold, rest] = foldOf("div.fold.told", title, (more, rest) => [more, rest]);
  rest.append(make("div.window", contents));
  return fold;
}

export const prose = (text, limit = LONG_REPLY) => folded(proseBlocks(text), limit);
export const output = (text, limit = LONG) => folded([{ spec: "div.output", text }], limit);
export const quote = (title, text) => text && make("blockquote", make("h4", title), folded([{ spec: "div.text", text: String(text) }]));
