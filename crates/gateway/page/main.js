// The page: it follows the pool, and shows the view that the address names.

import { byId } from "./dom.js";
import { drawInbox } from "./inbox.js";
import { follow } from "./link.js";
import { drawList } from "./list.js";
import { offerPush } from "./push.js";
import { drawTerminal } from "./terminal.js";
import { linkTo } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./inbox.js").Epic} Epic
 * @typedef {{host: string, read_only: boolean, push_key: string, has_push: boolean}} About
 * @typedef {{about: About | null, removed: string[], changed: Tile[], unreachable: string[] | null, given_up: Epic[] | null}} News
 */

/** @type {Map<string, Tile>} */
const tiles = new Map();
/** @type {Epic[]} */
let epics = [];

function draw() {
  const all = [...tiles.values()];
  drawInbox(all, epics);
  drawList(all);
  drawTerminal(location.hash ? all.find((tile) => linkTo(tile) === location.hash) : undefined);
}

/**
 * @param {string} id
 * @param {string} text Empty hides it.
 */
const banner = (id, text) => Object.assign(byId(id), { textContent: text, hidden: !text });

/** @param {News} news */
function take({ about, removed, changed, unreachable, given_up }) {
  if (about) {
    tiles.clear();
    byId("host").textContent = about.read_only ? `${about.host} (watching)` : about.host;
    document.body.classList.toggle("watches", about.read_only);
    offerPush(about.push_key, about.has_push);
  }
  removed.forEach((target) => tiles.delete(target));
  changed.forEach((tile) => tiles.set(tile.target, tile));
  epics = given_up ?? epics;
  if (unreachable) banner("unreachable", unreachable.length > 0 ? `Cannot reach ${unreachable.join(", ")}` : "");
  banner("link", "");
  draw();
}

const TABS = ["inbox", "list"];
for (const chosen of TABS) {
  byId(`show-${chosen}`).onclick = () => {
    for (const tab of TABS) {
      byId(tab).hidden = tab !== chosen;
      byId(`show-${tab}`).ariaPressed = String(tab === chosen);
    }
  };
}

// Safari lays its keyboard over the page, and does not shrink it.
visualViewport?.addEventListener("resize", () => {
  if (visualViewport?.scale !== 1) return;
  document.body.style.setProperty("--height", `${visualViewport.height}px`);
  scrollTo(0, 0);
});
addEventListener("hashchange", draw);
setInterval(draw, 30_000);
follow("pool", {}, take, (problem) => {
  banner("link", problem || "Reconnecting… What you see may be out of date.");
  return true;
});
