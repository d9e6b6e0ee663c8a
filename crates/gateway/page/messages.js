// The messages of a conversation as elements. Calls of tools that follow each other share one fold.

import { arrange, make } from "./dom.js";
import { drawNode } from "./markdown.js";

/**
 * @typedef {object} Message
 * @property {number} start It orders the messages.
 * @property {"prompt" | "reply" | "tool"} kind
 * @property {string} [text]
 * @property {import("./markdown.js").MarkdownNode[]} [nodes] What a reply has in place of a text.
 * @property {number} omitted_bytes
 */

/** @type {WeakMap<Message, HTMLElement>} */
const elements = new WeakMap();
/**
 * A fold goes by each of its messages, so that it stays open as it grows at either end.
 * @type {WeakMap<Message, HTMLElement>}
 */
const folds = new WeakMap();

/** @param {Message} message */
const firstLine = ({ text = "" }) => text.trim().slice(0, 200).split("\n")[0];

/** @param {Message} message */
function draw(message) {
  const { kind, text = "", nodes = [], omitted_bytes } = message;
  const element =
    kind === "tool"
      ? make("details", { className: "tool" }, make("summary", {}, firstLine(message)), make("pre", { className: "gist" }, text))
      : make("div", { className: kind }, text);
  nodes.forEach((node) => element.append(drawNode(node)));
  if (omitted_bytes > 0) element.append(make("p", { className: "about" }, `${Math.ceil(omitted_bytes / 1024)} KiB more do not fit here.`));
  elements.set(message, element);
  return element;
}

/** @param {Message} message */
const elementOf = (message) => elements.get(message) ?? draw(message);

/** @param {Message[]} tools */
function foldOf(tools) {
  if (tools.length === 1) return elementOf(tools[0]);
  const known = tools.map((tool) => folds.get(tool)).find(Boolean);
  const fold = known ?? make("details", { className: "tool" }, make("summary"));
  const summary = /** @type {HTMLElement} */ (fold.firstElementChild);
  summary.textContent = `Tools · ${firstLine(tools[0])}`;
  tools.forEach((tool) => folds.set(tool, fold));
  arrange(fold, [summary, ...tools.map(elementOf)]);
  return fold;
}

/** @param {Message[]} messages */
export function drawMessages(messages) {
  /** @type {Message[][]} */
  const runs = [];
  for (const message of messages) {
    const last = runs.at(-1);
    if (message.kind === "tool" && last?.[0].kind === "tool") last.push(message);
    else runs.push([message]);
  }
  return runs.map(foldOf);
}
