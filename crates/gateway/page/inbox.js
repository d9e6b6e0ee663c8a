// What needs the person, most urgent first.

import { arrange, byId, make } from "./dom.js";
import { Refusal, ask, pause } from "./link.js";
import { act } from "./outbox.js";
import { choices } from "./question.js";
import { heading, linkTo, questionOf } from "./tiles.js";

/** @typedef {import("./tiles.js").Tile} Tile */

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

/** @param {Tile} tile */
function newCard(tile) {
  const question = questionOf(tile);
  const gist = make("pre", { className: "gist" }, question?.text ?? "");
  const dismiss = () => act("Dismissing", tile.target, { do: "dismiss" });
  const controls = question
    ? choices(tile.target, question)
    : make("button", { className: "drives", onclick: dismiss }, "Dismiss");
  fill(tile.target, gist);
  return make("article", { className: "card" }, make("a", { href: linkTo(tile) }), gist, controls);
}

/** @param {Tile[]} tiles */
export function drawInbox(tiles) {
  const rank = (/** @type {Tile} */ tile) => BY_URGENCY.indexOf(tile.need ?? "");
  const needy = tiles.filter((tile) => tile.need);
  needy.sort((one, other) => rank(one) - rank(other) || Date.parse(one.since) - Date.parse(other.since));
  const [old, before] = [cards, [...cards.values()]];
  cards = new Map();
  for (const tile of needy.slice(0, MAX_CARDS)) {
    const key = JSON.stringify([tile.target, tile.need, questionOf(tile) ?? tile.since]);
    const card = old.get(key) ?? newCard(tile);
    card.firstElementChild?.replaceChildren(heading(tile));
    if (before.length > 0 && before[cards.size] !== card) {
      card.inert = true;
      setTimeout(() => (card.inert = false), SETTLING_MS);
    }
    cards.set(key, card);
  }
  arrange(byId("inbox"), cards.size > 0 ? [...cards.values()] : [nothing]);
  Object.assign(byId("count"), { textContent: String(needy.length), hidden: needy.length === 0 });
  document.title = needy.length > 0 ? `(${needy.length}) ttypool` : "ttypool";
}
