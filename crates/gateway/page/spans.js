// A terminal's styled text as elements.

import { make } from "./dom.js";

/**
 * @typedef {number | [number, number, number]} Shade An index into the 256 colours, or RGB.
 * @typedef {{text: string, fg?: Shade, bg?: Shade, attrs?: number, cells?: number, cursor?: boolean}} Span
 */

const [BOLD, DIM, ITALIC, INVERSE, HIDDEN, STRIKE, UNDERLINES] = [1, 2, 4, 8, 16, 32, 0x7c0];
const [FOREGROUND, BACKGROUND] = ["#d8d8d8", "#181818"];
const BASIC = "181818 e5655f 7dc46b e3bd5c 6ea6ec c58ae0 5cc4c9 d8d8d8 7a7a7a ff8a84 9be08a f7d87c 92c0ff dfa9f7 82e0e4 fff".split(" ");

/** @param {Shade} shade */
function color(shade) {
  if (typeof shade !== "number") return `rgb(${shade.join()})`;
  if (shade < 16) return `#${BASIC[shade]}`;
  const level = (/** @type {number} */ step) => (Math.floor((shade - 16) / step) % 6) * 40;
  const cube = [36, 6, 1].map((step) => level(step) && level(step) + 55);
  return `rgb(${(shade < 232 ? cube : Array(3).fill(shade * 10 - 2312)).join()})`;
}

/** @param {Span} span */
export function drawSpan({ text, fg, bg, attrs = 0, cells, cursor }) {
  if (fg === undefined && bg === undefined && !attrs && !cells && !cursor) return text;
  const element = make("span", {}, text);
  const { style, classList } = element;
  const colors = [fg === undefined ? FOREGROUND : color(fg), bg === undefined ? BACKGROUND : color(bg)];
  // The basic colours are light enough to read, and so too light to put plain text on.
  if (fg === undefined && typeof bg === "number" && bg < 16) colors[1] = `color-mix(in srgb, ${colors[1]} 55%, black)`;
  [style.color, style.backgroundColor] = attrs & INVERSE ? colors.reverse() : colors;
  if (attrs & HIDDEN) style.color = "transparent";
  if (attrs & BOLD) style.fontWeight = "bold";
  if (attrs & DIM) style.opacity = "0.65";
  if (attrs & ITALIC) style.fontStyle = "italic";
  style.textDecoration = `${attrs & UNDERLINES ? "underline" : ""} ${attrs & STRIKE ? "line-through" : ""}`;
  if (cells) style.width = `${cells}ch`;
  classList.toggle("cells", Boolean(cells));
  // A rule is cut at the phone's edge, where text is wrapped.
  classList.toggle("rule", /^[\u2500-\u259f]+$/.test(text));
  classList.toggle("cursor", Boolean(cursor));
  return element;
}
