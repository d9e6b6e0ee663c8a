// What needs the person, most urgent first.

import { arrange, byId, make } from "./dom.js";
import { drawGist, readGist } from "./gist.js";
import { act } from "./outbox.js";
import { keepPlace } from "./place.js";
import { emptyQuestion, fillWithQuestion } from "./question.js";
import { whenSteady } from "./steady.js";
import { drawHeading, identityOf, linkTo, nameOf, questionOf } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {{id: string, target: string, reason: string, since: string, status: string, work?: {cause: string, details: string}}} Epic
 *   An epic or a worktree that needs the person, and has no terminal to stand for it.
 * @typedef {{element: HTMLElement, title: HTMLElement, body: HTMLFieldSetElement}} Card
 */

const BY_URGENCY = ["needs-input", "unresolved-stop", "failed", "idle"];
/** @type {Map<string | undefined, string>} */
const WORK_NEWS = new Map([["unlanded", "has not landed"], ["tries", "has tries to compare"], ["failed-check", "failed a check"], ["review", "has a review"]]);

/** The text of any further card is read only when the reader comes near it. */
const EAGER_CARDS = 6;

const restorePlace = keepPlace(byId("inbox"));
/** @type {WeakMap<Element, () => void>} */
const fillers = new WeakMap();
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearing.unobserve(target);
      fillers.get(target)?.();
    }
  },
  { root: byId("inbox"), rootMargin: "100%" },
);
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
 * @param {string} name
 * @param {import("./outbox.js").Recipient} recipient
 * @param {string | null} item
 */
function dismissal(name, recipient, item) {
  const onclick = () => act(`Dismissing ${name}`, recipient, { do: "dismiss", item });
  return make("button", { className: "drives", onclick }, "Dismiss");
}

/** @param {Epic} epic */
function epicCard({ id, target, reason, status, work }) {
  const isBad = status === "failed";
  const news = make("span", { className: isBad ? "bad" : "" }, WORK_NEWS.get(work?.cause) ?? "given up");
  const title = make("div", {}, make("div", { className: "name" }, target), make("div", { className: "detail" }, news));
  const gist = drawGist((work?.details || reason).split("\n").map((text) => ({ role: isBad ? "failure" : "plain", text })));
  return newCard(title, make("fieldset", { className: "body result" }, gist, dismissal(target, { lasting_target: target }, id)));
}

/**
 * @param {HTMLFieldSetElement} body
 * @param {Tile} tile
 */
async function fillWithResult(body, tile) {
  const gist = await readGist(tile, () => !body.disabled);
  if (!gist) return;
  const texts = [gist.lines, gist.context].map((lines) => Object.assign(drawGist(lines), { tabIndex: 0 }));
  whenSteady(() => {
    body.prepend(...texts);
    // A screen ends in its error, while a reason or a reply is read from its start.
    const screen = gist.context.length > 0 || tile.agent ? texts[1] : texts[0];
    screen.scrollTop = screen.scrollHeight;
  });
}

/**
 * @param {Tile} tile
 * @param {boolean} isEager
 */
function terminalCard(tile, isEager) {
  const question = questionOf(tile);
  const body = question ? emptyQuestion() : make("fieldset", { className: "body result" }, dismissal(nameOf(tile), tile, tile.item_id));
  const card = newCard(make("a", { href: linkTo(tile) }), body);
  const fill = () => (question ? fillWithQuestion(body, tile, question, true) : fillWithResult(body, tile));
  fillers.set(card.element, fill);
  if (isEager) fill();
  else nearing.observe(card.element);
  return card;
}

function layOut() {
  arrange(byId("inbox"), cards.size > 0 ? [...cards.values()].map((card) => card.element) : [nothing]);
  restorePlace();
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
    const card = old.get(identityOf(tile)) ?? terminalCard(tile, cards.size < EAGER_CARDS);
    drawHeading(card.title, tile, tile.title);
    cards.set(identityOf(tile), card);
  }
  epics.forEach((epic) => cards.set(epic.id, old.get(epic.id) ?? epicCard(epic)));
  // A card that has gone keeps its place while a finger is near, but does nothing.
  old.forEach((card, key) => (card.body.disabled = !cards.has(key)));
  old.forEach((card, key) => cards.has(key) || nearing.unobserve(card.element));
  whenSteady(layOut);
  Object.assign(byId("count"), { textContent: String(cards.size), hidden: cards.size === 0 });
  document.title = cards.size > 0 ? `(${cards.size}) ttypool` : "ttypool";
}
