// The open terminal: its heading, its question, and the view of it that the address names.

import { composeFor } from "./compose.js";
import { Conversation } from "./conversation.js";
import { byId, make } from "./dom.js";
import { draftOf } from "./drafts.js";
import { ask } from "./link.js";
import { nextStep, offerMenu } from "./menu.js";
import { newOrder } from "./outbox.js";
import { emptyQuestion, fillWithQuestion } from "./question.js";
import { updateQueue } from "./queue.js";
import { Review } from "./review.js";
import { hashOf, rename, showInPlace } from "./route.js";
import { shift, whenSteady } from "./steady.js";
import { goLive, showScreenOf } from "./terminal.js";
import { drawHeading, hasConversation, identityOf, nameOf, questionOf, status } from "./tiles.js";

/** @typedef {import("./tiles.js").Tile} Tile */

const TABS = ["conversation", "terminal", "review"];

/** @type {{tile: Tile, tab: string, conversation?: Conversation, review?: Review} | undefined} */
let open;
/** @type {{identity: string, body: HTMLFieldSetElement} | undefined} */
let asked;
let shownDoing = "";
/** @type {string | null} */
let seenItem = null;

const layOutQuestion = () => byId("asked").replaceChildren(...(asked ? [asked.body] : []));

/** @param {Tile | undefined} tile */
function updateQuestion(tile) {
  const question = tile && questionOf(tile);
  if (asked?.identity === (question ? identityOf(tile) : undefined)) return;
  if (asked) asked.body.disabled = true;
  asked = question ? { identity: identityOf(tile), body: emptyQuestion() } : undefined;
  if (asked && question) fillWithQuestion(asked.body, tile, question, true);
  whenSteady(layOutQuestion);
}

/** @param {Tile} tile */
function drawDoing(tile) {
  const [[words, tone], step] = [status(tile), nextStep(tile)];
  const text = [words, tile.agent?.failure && tile.agent.reason].filter(Boolean).join(": ");
  const isWorthSaying = !questionOf(tile) && (step || tile.agent?.failure || tile.agent?.status !== "idle");
  const parts = /** @type {HTMLElement[]} */ (isWorthSaying ? [make("span", { className: tone }, text)] : []);
  if (isWorthSaying && step) parts.push(make("button", { className: "drives", onclick: step.run }, step.label));
  const doing = JSON.stringify([tile.lasting_target, tile.moment, text, step?.label]);
  if (doing !== shownDoing) whenSteady(() => byId("doing").replaceChildren(...parts));
  shownDoing = doing;
}

/** @param {string} tab */
function layOutTab(tab) {
  for (const own of TABS) {
    byId(own).hidden = own !== tab;
    byId(`show-${own}`).ariaPressed = String(own === tab);
  }
  byId("keys").hidden = tab !== "terminal";
  if (tab === "conversation") byId("conversation").append(byId("asked"));
  else byId("keys").before(byId("asked"));
  layOutQuestion();
}

/**
 * A result leaves the inbox once its terminal is on show. If that fails, it only stays there.
 * @param {Tile} tile
 */
function markAsSeen(tile) {
  const isResult = tile.need && tile.need !== "needs-input" && tile.item_id !== seenItem;
  if (!isResult || document.hidden || document.body.classList.contains("watches")) return;
  seenItem = tile.item_id;
  const { target, identity } = newOrder("", tile, { do: "dismiss" });
  ask("act", { ...identity, target, do: "dismiss", item: tile.item_id }).catch(() => undefined);
}

export function closeSession() {
  open?.conversation?.close();
  open?.review?.close();
  open = undefined;
  [updateQuestion, updateQueue, showScreenOf].forEach((update) => update(undefined));
  composeFor(undefined, () => {});
}

/**
 * Says why a terminal cannot be shown, and leaves its draft to be copied.
 * @param {string} target
 * @param {string} cause
 */
export function drawAbsent(target, cause) {
  if (open?.tile.lasting_target === target) byId("heading").replaceChildren(nameOf(open.tile));
  else if (open || byId("gone").dataset.target !== target) byId("heading").replaceChildren("Terminal");
  closeSession();
  ["tabs", "controls", "more", ...TABS].forEach((id) => (byId(id).hidden = true));
  const { text } = draftOf(target);
  const words = text ? `${cause} You had written:\n\n${text}` : cause;
  if (byId("gone").textContent !== words) byId("gone").textContent = words;
  Object.assign(byId("gone"), { hidden: false }).dataset.target = target;
}

/**
 * @param {Tile} tile
 * @param {string} wantedTab
 */
export function drawSession(tile, wantedTab) {
  if (open?.tile.lasting_target !== tile.lasting_target) closeSession();
  markAsSeen(tile);
  const tab = TABS.includes(wantedTab) ? wantedTab : hasConversation(tile) ? "conversation" : "terminal";
  const own = (open ??= { tile, tab: "" });
  own.tile = tile;
  rename(hashOf(tile.lasting_target, tab));
  updateQuestion(tile);
  updateQueue(tile);
  if (own.tab !== tab) shift(() => layOutTab((own.tab = tab)));
  if (tab === "conversation") own.conversation ??= new Conversation(tile.lasting_target);
  if (tab === "review") own.review ??= new Review(tile);
  else own.review = void own.review?.close();
  own.review?.update(tile);
  showScreenOf(tab === "terminal" ? tile : undefined);
  composeFor(tile, () => (own.tab === "terminal" ? goLive() : own.conversation?.goToEnd()));
  drawHeading(byId("heading"), tile);
  drawDoing(tile);
  const away = tile.is_stale ? `${tile.endpoint} does not answer. What you see may be out of date.` : "";
  Object.assign(byId("gone"), { textContent: away, hidden: !away });
  byId("tabs").hidden = !hasConversation(tile) && tab === "terminal";
  byId("controls").hidden = tile.state !== "running" || tab === "review";
  byId("more").hidden = tile.state !== "running" && !tile.can_resume;
}

for (const tab of TABS) byId(`show-${tab}`).onclick = () => open && showInPlace(hashOf(open.tile.lasting_target, tab));
byId("more").onclick = () => open && offerMenu(open.tile);
