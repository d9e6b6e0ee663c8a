// A reply, from the tree into which the server has read its Markdown. No HTML is ever parsed.

import { make } from "./dom.js";

/** @typedef {string | {tag: keyof HTMLElementTagNameMap, href?: string, start?: number, children: MarkdownNode[]}} MarkdownNode */

/**
 * @param {MarkdownNode} node
 * @returns {Node | string}
 */
export function drawNode(node) {
  if (typeof node === "string") return node;
  const { tag, href, start } = node;
  const element = tag === "a" ? make("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }) : make(tag);
  const parent = tag === "thead" ? element.appendChild(make("tr")) : element;
  node.children.forEach((child) => parent.append(drawNode(child)));
  if (start !== undefined) element.setAttribute("start", String(start));
  // These scroll sideways, which a keyboard must be able to do too.
  if (tag === "pre" || tag === "table") element.tabIndex = 0;
  return element;
}
