// What needs the person, most urgent first.

import { arrange, byId, make } from "./dom.js";
import { drawGist, readGist } from "./gist.js";
import { act } from "./outbox.js";
import { drawQuestion } from "./question.js";
import { whenSteady } from "./steady.js";
import { heading, identityOf, linkTo, questionOf } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {{id: string, target: string, reason: string, since: string, status: string, work?: {cause: string, details: string}}} Epic
 *   An epic or a worktree that needs the person, and has no terminal to stand for it.
 * @typedef {{element: HTMLElement, title: HTMLElement, body: HTMLFieldSetElement}} Card
 */

const BY_URGENCY = ["needs-input", "unresolved-stop", "failed", "idle"];
/** @type {Map<string | undefined, string>} */
const WORK_NEWS = new Map([["unlanded", "has not landed"], ["tries", "has tries to compare"], ["failed-check", "failed a check"], ["review", "has a review"]]);

const nothing = make("p", { className: "empty" }, "Nothing needs you.");
/**
 * A card stands for one question or result, and is never used for another.
 * @type {Map<string, Card>}
 */
let cards = new Map();

/**
 * @param {HTMLElement} title
 * @param {HTMLFieldSetElement} body
 * @returns {Card}
 */
const newCard = (title, body) => ({ element: make("article", { className: "card" }, title, body), title, body });

/**
 * @param {import("./outbox.js").Recipient} recipient
 * @param {string | null} item
 */
function dismissal(recipient, item) {
  const onclick = () => act(`Dismissing ${recipient.name}`, recipient, { do: "dismiss", item });
  return make("button", { className: "drives", onclick }, "Dismiss");
}

/** @param {Epic} epic */
function epicCard({ id, target, reason, status, work }) {
  const isBad = status === "failed";
  const news = make("span", { className: isBad ? "bad" : "" }, WORK_NEWS.get(work?.cause) ?? "given up");
  const title = make("div", {}, make("div", { className: "name" }, target), make("div", { className: "detail" }, news));
  const gist = drawGist((work?.details || reason).split("\n").map((text) => ({ role: isBad ? "failure" : "plain", text })));
  return newCard(title, make("fieldset", { className: "body result" }, gist, dismissal({ lasting_target: target, name: target }, id)));
}

/** @param {Tile} tile */
function drawResult(tile) {
  const body = make("fieldset", { className: "body result" }, dismissal(tile, tile.item_id));
  readGist(tile, () => !body.disabled).then((gist) => {
    if (!gist) return;
    const texts = [gist.lines, gist.context].map(drawGist);
    whenSteady(() => {
      body.prepend(...texts);
      // A screen ends in its error, while a reason or a reply is read from its start.
      const screen = gist.context.length > 0 || tile.agent ? texts[1] : texts[0];
      screen.scrollTop = screen.scrollHeight;
    });
  });
  return body;
}

/** @param {Tile} tile */
function terminalCard(tile) {
  const question = questionOf(tile);
  return newCard(make("a", { href: linkTo(tile) }), question ? drawQuestion(tile, question, true) : drawResult(tile));
}

function layOut() {
  arrange(byId("inbox"), cards.size > 0 ? [...cards.values()].map((card) => card.element) : [nothing]);
}

/**
 * @param {Tile[]} tiles
 * @param {Epic[]} epics
 */
export function drawInbox(tiles, epics) {
  const rank = (/** @type {Tile} */ tile) => BY_URGENCY.indexOf(tile.need ?? "");
  const needy = tiles.filter((tile) => tile.need);
  needy.sort((one, other) => rank(one) - rank(other) || Date.parse(one.since) - Date.parse(other.since));
  const old = cards;
  cards = new Map();
  for (const tile of needy) {
    const card = old.get(identityOf(tile)) ?? terminalCard(tile);
    const fresh = heading(tile);
    if (!card.title.firstChild?.isEqualNode(fresh)) card.title.replaceChildren(fresh);
    cards.set(identityOf(tile), card);
  }
  epics.forEach((epic) => cards.set(epic.id, old.get(epic.id) ?? epicCard(epic)));
  // A card that has gone keeps its place while a finger is near, but does nothing.
  old.forEach((card, key) => (card.body.disabled = !cards.has(key)));
  whenSteady(layOut);
  Object.assign(byId("count"), { textContent: String(cards.size), hidden: cards.size === 0 });
  document.title = cards.size > 0 ? `(${cards.size}) ttypool` : "ttypool";
}
