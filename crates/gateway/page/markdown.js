// A reply, from the tree into which the server has read its Markdown. No HTML is ever parsed.

import { make } from "./dom.js";

/** @typedef {string | {tag: keyof HTMLElementTagNameMap, href?: string, start?: number, children: MarkdownNode[]}} MarkdownNode */

const ADDRESS = /(https?:\/\/[^\s<>"]*[^\s<>".,:;!?)\]'])/;

/**
 * @param {MarkdownNode} node
 * @param {boolean} [isInLink]
 * @returns {Node | string}
 */
export function drawNode(node, isInLink) {
  if (typeof node === "string") {
    if (isInLink || !ADDRESS.test(node)) return node;
    const parts = node.split(ADDRESS).map((part, index) => (index % 2 ? { tag: /** @type {const} */ ("a"), href: part, children: [part] } : part));
    return drawNode({ tag: "span", children: parts });
  }
  const { tag, href, start } = node;
  const element = tag === "a" ? make("a", { href, target: "_blank", rel: "noopener noreferrer" }) : make(tag);
  const parent = tag === "thead" ? element.appendChild(make("tr")) : element;
  node.children.forEach((child) => parent.append(drawNode(child, isInLink || tag === "a")));
  if (start !== undefined) element.setAttribute("start", String(start));
  // These scroll sideways, which a keyboard must be able to do too.
  if (tag === "pre" || tag === "table") element.tabIndex = 0;
  return element;
}
