// Every terminal, by machine and project, with the finished ones last.

import { arrange, byId, make } from "./dom.js";
import { keepPlace } from "./place.js";
import { drawHeading, inOrder, linkTo, nameOf, status } from "./tiles.js";

/** @typedef {import("./tiles.js").Tile} Tile */

/** The list grows by this many terminals as the reader nears its end. */
const STEP = 40;

const list = byId("list");
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const restorePlace = keepPlace(list);
const nothing = make("p", { className: "empty" });
const more = make("button", { onclick: showMore }, "Show more");
/** @type {Map<string, HTMLElement>} */
let entries = new Map();
/** @type {Tile[]} */
let all = [];

const limit = () => Number(sessionStorage.getItem("list length") ?? STEP);

/** @param {Tile} tile */
const placeOf = (tile) => (tile.endpoint === "local" ? tile.project : `${tile.endpoint}: ${tile.project}`);

/** @param {Tile} tile */
function isWanted(tile) {
  const about = () => [nameOf(tile), tile.project, tile.branch, tile.title, tile.agent?.name, status(tile)[0]].join(" ").toLowerCase();
  return filter.value.toLowerCase().split(" ").every((word) => !word || about().includes(word));
}

function showMore() {
  sessionStorage.setItem("list length", String(limit() + STEP));
  drawList(all);
}

function entriesFor(/** @type {Tile[]} */ tiles) {
  const fresh = new Map();
  for (const tile of tiles) {
    const title = tile.state === "running" ? placeOf(tile) : "Finished";
    const group = `${tile.state === "running"} ${title}`;
    fresh.set(group, fresh.get(group) ?? entries.get(group) ?? make("h2", {}, title));
    const href = linkTo(tile);
    const entry = entries.get(href) ?? make("a", { className: "entry", href });
    drawHeading(entry, tile, tile.title);
    fresh.set(href, entry);
  }
  return fresh;
}

/** @param {Tile[]} tiles */
export function drawList(tiles) {
  all = tiles;
  if (!list.hidden) {
    const wanted = tiles.filter(isWanted);
    const running = wanted.filter((tile) => tile.state === "running");
    running.sort((one, other) => inOrder(placeOf(one), placeOf(other)) || inOrder(one.name, other.name));
    const finished = wanted.filter((tile) => tile.state !== "running");
    finished.sort((one, other) => Date.parse(other.since) - Date.parse(one.since));
    entries = entriesFor([...running, ...finished].slice(0, limit()));
    nothing.textContent = tiles.length > 0 ? "No terminal matches." : "The pool has no terminals.";
    arrange(list, wanted.length === 0 ? [nothing] : [...entries.values(), ...(wanted.length > limit() ? [more] : [])]);
  }
  restorePlace();
}

new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && showMore(), { root: list, rootMargin: "100%" }).observe(more);
filter.value = sessionStorage.getItem("filter") ?? "";
filter.oninput = () => {
  sessionStorage.setItem("filter", filter.value);
  sessionStorage.removeItem("list length");
  list.scrollTop = 0;
  drawList(all);
};
