// Every terminal, by machine and project, with the finished ones last.

import { arrange, byId, make } from "./dom.js";
import { heading, linkTo } from "./tiles.js";

/** @typedef {import("./tiles.js").Tile} Tile */

const MAX_FINISHED = 100;

const nothing = make("p", { className: "empty" }, "The pool has no terminals.");
/** @type {Map<string, HTMLElement>} */
let entries = new Map();

/** @param {Tile} tile */
const placeOf = (tile) => (tile.endpoint === "local" ? tile.project : `${tile.endpoint}: ${tile.project}`);

/** @param {Tile[]} tiles */
export function drawList(tiles) {
  const running = tiles.filter((tile) => tile.state === "running");
  running.sort((one, other) => placeOf(one).localeCompare(placeOf(other)) || one.name.localeCompare(other.name));
  const finished = tiles.filter((tile) => tile.state !== "running");
  finished.sort((one, other) => Date.parse(other.since) - Date.parse(one.since));
  const finishedTitle = finished.length > MAX_FINISHED ? `The last ${MAX_FINISHED} of ${finished.length} finished` : "Finished";
  const old = entries;
  entries = new Map();
  for (const tile of [...running, ...finished.slice(0, MAX_FINISHED)]) {
    const title = tile.state === "running" ? placeOf(tile) : finishedTitle;
    const group = `${tile.state === "running"} ${title}`;
    entries.set(group, entries.get(group) ?? old.get(group) ?? make("h2", {}, title));
    const href = linkTo(tile);
    const [entry, fresh] = [old.get(href) ?? make("a", { className: "entry", href }), heading(tile)];
    if (!entry.firstChild?.isEqualNode(fresh)) entry.replaceChildren(fresh);
    entries.set(href, entry);
  }
  arrange(byId("list"), entries.size > 0 ? [...entries.values()] : [nothing]);
}
