// What needs the person, most urgent first.

import { arrange, byId, make } from "./dom.js";
import { Refusal, ask, pause } from "./link.js";
import { act } from "./outbox.js";
import { choices } from "./question.js";
import { heading, linkTo, questionOf } from "./tiles.js";

/** @typedef {import("./tiles.js").Tile} Tile */
/** @typedef {{target: string, reason: string, since: string}} Epic One that was given up with no terminal. */

const BY_URGENCY = ["needs-input", "unresolved-stop", "failed", "idle"];
const MAX_CARDS = 50;
/** A card that has just come or moved may be under a thumb that was meant for another. */
const SETTLING_MS = 400;

const nothing = make("p", { className: "empty" }, "Nothing needs you.");
/** @type {Map<string, HTMLElement>} */
let cards = new Map();

/**
 * @param {string} target
 * @param {HTMLElement} gist
 */
async function fill(target, gist) {
  try {
    gist.textContent = (await ask("gist", { target })) || gist.textContent;
    gist.hidden = !gist.textContent;
  } catch (error) {
    await pause(2000);
    if (gist.isConnected && !(error instanceof Refusal)) await fill(target, gist);
  }
}

/** @param {string} target */
const dismissal = (target) => make("button", { className: "drives", onclick: () => act("Dismissing", target, { do: "dismiss" }) }, "Dismiss");

/** @param {Epic} epic */
function epicCard({ target, reason }) {
  const title = make("div", {}, make("div", { className: "name" }, target), make("div", { className: "detail" }, make("span", { className: "bad" }, "given up")));
  return make("article", { className: "card" }, title, make("pre", { className: "gist" }, reason), dismissal(target));
}

/** @param {Tile} tile */
function newCard(tile) {
  const question = questionOf(tile);
  const gist = make("pre", { className: "gist" }, question?.text ?? "");
  const controls = question ? choices(tile.target, question) : dismissal(tile.target);
  fill(tile.target, gist);
  return make("article", { className: "card" }, make("a", { href: linkTo(tile) }), gist, controls);
}

/**
 * @param {Tile[]} tiles
 * @param {Epic[]} epics
 */
export function drawInbox(tiles, epics) {
  const rank = (/** @type {Tile} */ tile) => BY_URGENCY.indexOf(tile.need ?? "");
  const needy = tiles.filter((tile) => tile.need);
  needy.sort((one, other) => rank(one) - rank(other) || Date.parse(one.since) - Date.parse(other.since));
  const [old, before] = [cards, [...cards.values()]];
  cards = new Map();
  /**
   * @param {unknown[]} identity
   * @param {() => HTMLElement} create
   */
  function place(identity, create) {
    const key = JSON.stringify(identity);
    const card = old.get(key) ?? create();
    if (before.length > 0 && before[cards.size] !== card) {
      card.inert = true;
      setTimeout(() => (card.inert = false), SETTLING_MS);
    }
    cards.set(key, card);
    return card;
  }
  for (const tile of needy.slice(0, MAX_CARDS)) {
    const card = place([tile.target, tile.need, questionOf(tile) ?? tile.since], () => newCard(tile));
    card.firstElementChild?.replaceChildren(heading(tile));
  }
  epics.slice(0, MAX_CARDS - cards.size).forEach((epic) => place([epic.target, epic.since], () => epicCard(epic)));
  arrange(byId("inbox"), cards.size > 0 ? [...cards.values()] : [nothing]);
  const count = needy.length + epics.length;
  Object.assign(byId("count"), { textContent: String(count), hidden: count === 0 });
  document.title = count > 0 ? `(${count}) ttypool` : "ttypool";
}
