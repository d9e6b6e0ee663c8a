// What the person must read to deal with a terminal: a question with its request, or a result.

import { make } from "./dom.js";
import { Refusal, ask, pause } from "./link.js";

/**
 * @typedef {{role: "question" | "note" | "plain" | "added" | "removed" | "failure", text: string}} GistLine
 * @typedef {{lines: GistLine[], context: GistLine[], form: import("./form.js").FormQuestion[]}} Gist
 */

const RETRY_MS = 2000;

/**
 * Those that came with the pool's first news, by their item's id. They hold only until its next.
 * @type {Record<string, Gist>}
 */
let given = {};

/** @param {Record<string, Gist> | null} gists */
export const takeGists = (gists) => void (given = gists ?? {});

/**
 * Tries until it comes. It is `undefined` if the terminal has moved on, or it is no longer wanted.
 * @param {import("./tiles.js").Tile} tile
 * @param {() => boolean} isWanted
 * @returns {Promise<Gist | undefined>}
 */
export async function readGist(tile, isWanted) {
  const known = given[tile.item_id ?? ""];
  delete given[tile.item_id ?? ""];
  if (known) return known;
  for (; isWanted(); await pause(RETRY_MS)) {
    try {
      return await ask("gist", { target: tile.lasting_target, item_id: tile.item_id });
    } catch (error) {
      if (error instanceof Refusal && ["conflict", "not_found"].includes(error.code)) break;
    }
  }
  return undefined;
}

/**
 * Lines of one role that follow each other share an element, so that a long request stays cheap.
 * @param {GistLine[]} lines
 */
export function drawGist(lines) {
  /** @type {{role: string, text: string}[]} */
  const runs = [];
  for (const { role, text } of lines) {
    const last = runs.at(-1);
    if (last?.role === role) last.text += `${text}\n`;
    else runs.push({ role, text: `${text}\n` });
  }
  const gist = make("pre", { className: "gist", hidden: lines.length === 0 });
  runs.forEach(({ role, text }) => gist.append(make("span", { className: role }, text)));
  return gist;
}
