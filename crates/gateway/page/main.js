// The page: it follows the pool, and shows the view that the address names.

import { byId } from "./dom.js";
import { drawInbox } from "./inbox.js";
import { follow, setServerTime } from "./link.js";
import { drawList } from "./list.js";
import { briefNotice } from "./notices.js";
import { offerPush } from "./push.js";
import { shift, whenSteady } from "./steady.js";
import { drawTerminal } from "./terminal.js";
import { linkTo } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./inbox.js").Epic} Epic
 * @typedef {{host: string, read_only: boolean, push_key: string, has_push: boolean, now: string}} About
 * @typedef {{about: About | null, removed: string[], changed: Tile[], unreachable: string[] | null, given_up: Epic[] | null}} News
 */

/** @type {Map<string, Tile>} */
const tiles = new Map();
/** @type {Epic[]} */
let epics = [];

/** The terminal that the address names. A name in it is resolved once, and never again. */
function addressed() {
  const isMeant = (/** @type {Tile} */ tile) => [linkTo(tile), `#${encodeURIComponent(tile.target)}`].includes(location.hash);
  const tile = [...tiles.values()].find(isMeant);
  if (tile) history.replaceState(null, "", linkTo(tile));
  return tile;
}

function draw() {
  const all = [...tiles.values()];
  drawInbox(all, epics);
  drawList(all);
  const tile = addressed();
  const wasOpen = !byId("terminal").hidden;
  if (wasOpen && location.hash && !tile) briefNotice("That terminal has been removed, or its machine is away.");
  if (wasOpen === Boolean(tile)) drawTerminal(tile);
  else shift(() => drawTerminal(tile));
}

/**
 * @param {string} id
 * @param {string} text Empty hides it.
 */
const banner = (id, text) => whenSteady(() => Object.assign(byId(id), { textContent: text, hidden: !text }));

/** @param {News} news */
function take({ about, removed, changed, unreachable, given_up }) {
  if (about) {
    tiles.clear();
    setServerTime(about.now);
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
  const showChosen = () => {
    for (const tab of TABS) {
      byId(tab).hidden = tab !== chosen;
      byId(`show-${tab}`).ariaPressed = String(tab === chosen);
    }
  };
  byId(`show-${chosen}`).onclick = () => shift(showChosen);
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
