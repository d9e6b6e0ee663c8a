// The page: it follows the pool, and shows the view that the address names.

import { byId } from "./dom.js";
import { onDraftRestored } from "./drafts.js";
import { takeGists } from "./gist.js";
import { drawInbox } from "./inbox.js";
import { follow, setServerTime } from "./link.js";
import { drawList } from "./list.js";
import { resumeOrders } from "./outbox.js";
import { offerPush } from "./push.js";
import { settleQueued } from "./queued.js";
import { onRoute, route, showHome } from "./route.js";
import { closeSession, drawAbsent, drawSession } from "./session.js";
import { followPool, openStart, resumeStart } from "./start.js";
import { shift, whenSteady } from "./steady.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./inbox.js").Epic} Epic
 * @typedef {{host: string, read_only: boolean, sees_all: boolean, push_key: string, has_push: boolean, now: string}} About
 * @typedef {object} News
 * @property {About | null} about It comes first, with all of the pool.
 * @property {string[]} removed
 * @property {Tile[]} changed
 * @property {string[] | null} unreachable
 * @property {Epic[] | null} given_up
 * @property {Record<string, import("./gist.js").Gist> | null} gists
 */

const LISTS = ["inbox", "list"];

/** @type {Map<string, Tile>} */
const tiles = new Map();
/** @type {Epic[]} */
let epics = [];
/** @type {string[]} */
let absentMachines = [];
let hasNews = false;

/** @param {string} target */
function whyAbsent(target) {
  const [machine] = target.split(":");
  if (!hasNews) return "Connecting…";
  if (absentMachines.includes(machine)) return `This terminal is on ${machine}, which does not answer.`;
  return sessionStorage.getItem("opening") === target ? "Starting…" : "This terminal has been removed.";
}

function draw() {
  const all = [...tiles.values()];
  const { target, tab, isNew, home } = route();
  for (const list of LISTS) {
    byId(list).hidden = list !== home;
    byId(`show-${list}`).ariaPressed = String(list === home);
  }
  byId("filter").hidden = home !== "list";
  byId("session").hidden = !target;
  followPool(all);
  if (isNew && hasNews && byId("start").hidden) openStart();
  byId("start").hidden = !(isNew && hasNews);
  // A name in the address is resolved once, since the address then gets the lasting target.
  const tile = all.find((own) => own.lasting_target === target) ?? tiles.get(target);
  if (tile && sessionStorage.getItem("opening") === target) sessionStorage.removeItem("opening");
  if (tile) drawSession(tile, tab);
  else if (target) drawAbsent(target, whyAbsent(target));
  else closeSession();
  if (!hasNews) return;
  drawInbox(all, epics);
  drawList(all);
  settleQueued(all);
}

/**
 * @param {string} id
 * @param {string} text Empty hides it.
 */
const banner = (id, text) => whenSteady(() => Object.assign(byId(id), { textContent: text, hidden: !text }));

/** @param {News} news */
function take({ about, removed, changed, unreachable, given_up, gists }) {
  if (about) {
    tiles.clear();
    setServerTime(about.now);
    byId("host").textContent = about.read_only ? `${about.host} (watching)` : about.host;
    document.body.classList.toggle("watches", about.read_only);
    document.body.classList.toggle("may-start", about.sees_all && !about.read_only);
    offerPush(about.push_key, about.has_push);
  }
  hasNews = true;
  takeGists(gists);
  removed.forEach((target) => tiles.delete(target));
  changed.forEach((tile) => tiles.set(tile.target, tile));
  epics = given_up ?? epics;
  absentMachines = unreachable ?? absentMachines;
  if (unreachable) banner("unreachable", unreachable.length > 0 ? `Cannot reach ${unreachable.join(", ")}` : "");
  banner("link", "");
  draw();
}

follow("pool", {}, take, (problem) => {
  banner("link", problem || "Reconnecting… What you see may be out of date.");
  return true;
});
LISTS.forEach((list) => (byId(`show-${list}`).onclick = () => showHome(list)));
// Safari lays its keyboard over the page, and does not shrink it.
window.visualViewport?.addEventListener("resize", () => {
  if (visualViewport?.scale !== 1) return;
  document.body.style.setProperty("--height", `${visualViewport.height}px`);
  scrollTo(0, 0);
});
onRoute(() => shift(draw));
onDraftRestored(draw);
setInterval(draw, 30_000);
resumeOrders();
resumeStart();
draw();
