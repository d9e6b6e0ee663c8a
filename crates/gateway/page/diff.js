// One changed file, in which a tap on a line begins a comment, and a tap on another widens it.

import { make } from "./dom.js";
import { keep, kept } from "./kept.js";

/**
 * @typedef {{kind: "hunk" | "same" | "removed" | "added" | "remark", old: number, new: number, text: string, shown: string | null}} Line
 * @typedef {{path: string, added: number, removed: number, remarks: string, version: string}} ChangedFile
 * @typedef {ChangedFile & {lines: Line[], line_count: number}} FileDiff
 * @typedef {{path: string, line: number, end_line: number, text: string, quote: string, is_removed: boolean}} NewComment
 * @typedef {object} Host
 * @property {string} draftName A comment that is being written is kept under this name.
 * @property {(file: FileDiff) => Promise<Line[]>} readMore
 * @property {(comment: NewComment) => Promise<unknown>} addComment
 */

const SIGNS = { hunk: "", same: " ", removed: "−", added: "+", remark: "" };

/** @param {ChangedFile} file */
export const fileWords = ({ path, added, removed, remarks }) => [
  make("span", { className: "path" }, path),
  make("span", { className: "about" }, make("span", { className: "good" }, `+${added}`), " ", make("span", { className: "bad" }, `−${removed}`), remarks && ` · ${remarks}`),
];

/** @param {{line: number, end_line: number}} comment */
export const linesInWords = ({ line, end_line }) => (line === end_line ? `line ${line}` : `lines ${line} to ${end_line}`);

/** @param {Line} line */
const isCode = ({ kind }) => kind !== "hunk" && kind !== "remark";

/**
 * A comment is on the lines that the file has now, unless only removed ones are chosen.
 * @param {Line[]} lines
 */
function quoteOf(lines) {
  const present = lines.filter((line) => isCode(line) && line.kind !== "removed");
  const is_removed = present.length === 0;
  const quoted = is_removed ? lines.filter(isCode) : present;
  const line = is_removed ? quoted[0].old : quoted[0].new;
  return { line, end_line: line + quoted.length - 1, quote: quoted.map(({ text }) => text.replace(/\r$/, "")).join("\n"), is_removed };
}

/**
 * @param {Line} line
 * @param {() => void} onclick
 */
function drawLine(line, onclick) {
  const code = make("code", {}, line.shown ?? line.text);
  if (!isCode(line)) return make("div", { className: "line about" }, code);
  const number = line.kind === "removed" ? line.old : line.new;
  const button = make("button", { ariaLabel: `Comment on ${line.kind === "same" ? "" : `${line.kind} `}line ${number}` }, `${number} ${SIGNS[line.kind]}`);
  return make("div", { className: `line ${line.kind}`, onclick }, button, code);
}

/**
 * Finds the place of a half-written comment in a file that has changed: the nearest line with the same
 * text, or else the nearest of any.
 * @param {Line[]} lines
 * @param {number} index
 * @param {string} text
 */
function nearestLine(lines, index, text) {
  const near = [...lines.keys()].filter((own) => isCode(lines[own])).sort((one, other) => Math.abs(one - index) - Math.abs(other - index));
  const found = near.find((own) => lines[own].text === text) ?? near[0];
  return [found, found];
}

/**
 * @param {FileDiff} file
 * @param {Host} host
 */
export function drawFile(file, host) {
  const draftName = `${host.draftName} ${file.path}`;
  const draft = kept(draftName, { version: "", range: [0, 0], firstLine: "", text: "" });
  /** @type {HTMLElement[]} */
  const rows = [];
  /** @type {number[]} */
  let range = [];
  const text = make("textarea", { rows: 3, required: true, value: draft.text });
  const place = make("span");
  const cancel = make("button", { type: "button", onclick: () => choose([]) }, "Cancel");
  const fields = make("fieldset", { className: "fields" }, make("label", {}, place, text), make("div", { className: "row" }, cancel, make("button", { className: "primary" }, "Add comment")));
  const form = make("form", { className: "commenting" }, fields);
  const more = make("button", { onclick: () => readMore() }, "Show more lines");
  const code = make("div", { className: "code" });
  const element = make("details", { className: "file", open: file.lines.length > 0 }, make("summary", {}, ...fileWords(file)), code, more);
  const chosenLines = () => file.lines.slice(range[0], range[1] + 1);
  const keepDraft = () => keep(draftName, range.length > 0 && text.value ? { version: file.version, range, firstLine: file.lines[range[0]].text, text: text.value } : undefined);

  /** @param {number[]} chosen The first and the last line, or none. */
  function choose(chosen) {
    range = chosen;
    rows.forEach((row, index) => row.classList.toggle("chosen", index >= range[0] && index <= range[1]));
    keepDraft();
    if (range.length === 0) return form.remove();
    place.textContent = `Comment on ${linesInWords(quoteOf(chosenLines()))}`;
    rows[range[1]].after(form);
  }

  /** @param {number} index */
  function onTap(index) {
    if (document.body.classList.contains("watches") || !getSelection()?.isCollapsed) return;
    const widened = [Math.min(range[0], index), Math.max(range[1], index)];
    const isWithinHunk = file.lines.slice(widened[0], widened[1]).every((line) => line.kind !== "hunk");
    choose(range.length > 0 && range[0] === range[1] && isWithinHunk ? widened : [index, index]);
  }

  function drawNewLines() {
    for (let index = rows.length; index < file.lines.length; index += 1) rows.push(code.appendChild(drawLine(file.lines[index], () => onTap(index))));
    more.hidden = file.lines.length >= file.line_count;
  }

  async function readMore() {
    if (more.disabled) return;
    more.disabled = true;
    file.lines.push(...(await host.readMore(file)));
    more.disabled = false;
    drawNewLines();
  }

  text.oninput = keepDraft;
  form.onsubmit = async (event) => {
    event.preventDefault();
    fields.disabled = true;
    // The order holds the comment now, also through a reload.
    keep(draftName, undefined);
    const isAdded = await host.addComment({ path: file.path, text: text.value, ...quoteOf(chosenLines()) });
    fields.disabled = false;
    if (isAdded) text.value = "";
    choose(isAdded ? [] : range);
  };
  element.ontoggle = () => element.open && file.lines.length === 0 && file.line_count > 0 && readMore();
  drawNewLines();
  if (draft.version === file.version && draft.range.every((index) => index < rows.length && isCode(file.lines[index]))) choose(draft.range);
  else if (draft.text && file.lines.some(isCode)) choose(nearestLine(file.lines, draft.range[0], draft.firstLine));
  return element;
}
