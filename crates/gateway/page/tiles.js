// Terminals as the server describes them, and the two lines that name each.

import { make } from "./dom.js";
import { hashOf } from "./route.js";

/**
 * @typedef {{index: number, label: string, takes_text?: boolean}} Choice
 * @typedef {{id: string, kind: string, text: string | null, options: Choice[]}} Question
 * @typedef {object} Agent
 * @property {string} name
 * @property {string} status
 * @property {string} doing
 * @property {Question | null} question
 * @property {string | null} failure How its latest turn ended, if that turn did not complete.
 * @property {string | null} reason
 * @property {string} background What it has left running, in a few words.
 * @typedef {object} Tile
 * @property {string} target Its name, which a later terminal may take.
 * @property {string} lasting_target Never another terminal's. All that follows a terminal goes by this.
 * @property {string | null} item_id Names the question or result for which it is in the inbox.
 * @property {number} request_count
 * @property {number} queued_prompts
 * @property {number} held_prompts
 * @property {string} endpoint
 * @property {string} name
 * @property {"running" | "exited" | "lost"} state
 * @property {number | null} exit_code
 * @property {"shared" | "user"} control
 * @property {string} opened_by
 * @property {Agent | null} agent
 * @property {"needs-input" | "unresolved-stop" | "failed" | "idle" | null} need
 * @property {string | null} alert How its program has called, if that is why it is in the inbox.
 * @property {string} since
 * @property {string} project
 * @property {string | null} branch
 * @property {boolean} is_stale
 * @property {boolean} asleep
 * @property {boolean} can_resume
 * @property {string} moment It differs once the program has started again, or its agent has another status.
 * @property {string} directory
 * @property {string | null} title What its agent's conversation is about.
 */

/** @param {Tile} tile */
export const linkTo = (tile) => hashOf(tile.lasting_target);

/** @param {Tile} tile */
export const nameOf = (tile) => (tile.endpoint === "local" ? tile.name : `${tile.endpoint}:${tile.name}`);

/** @param {Tile} tile */
export const hasConversation = (tile) => Boolean(tile.agent) || tile.can_resume;

/** Sorts `t2` before `t10`. */
export const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

/** The end of a name is kept in sight, since names often differ only there. */
const NAME_END_CHARS = 8;

/** @param {Tile} tile */
export const questionOf = (tile) => (tile.state === "running" && tile.agent?.question) || null;

/**
 * Differs whenever the person would have to read something else.
 * @param {Tile} tile
 */
export const identityOf = (tile) => JSON.stringify([tile.lasting_target, tile.item_id, tile.request_count, questionOf(tile)]);

/** @param {Tile} tile */
export function queueWords({ queued_prompts, held_prompts }) {
  if (held_prompts > 0) return `${held_prompts} held`;
  return queued_prompts > 0 ? `${queued_prompts} queued` : "";
}

/** @type {Record<string, string>} */
const TONES = { "needs-input": "urgent", "unresolved-stop": "bad", running: "busy", starting: "busy" };

/** @param {Tile} tile */
export function status({ agent, state, exit_code, need, alert, is_stale, asleep }) {
  if (is_stale) return ["unreachable", "bad"];
  if (alert) return [alert, need === "failed" ? "bad" : ""];
  if (agent?.failure) return [agent.doing, "bad"];
  if (need === "failed" && !exit_code && state !== "lost") return ["failed", "bad"];
  if (need === "idle" && agent?.background) return [agent.doing, ""];
  if (need === "idle") return ["finished", "good"];
  if (asleep) return ["asleep", ""];
  if (agent && (state === "running" || need === "unresolved-stop")) return [agent.doing, TONES[agent.status] ?? ""];
  if (state === "exited") return [`exited ${exit_code}`, exit_code ? "bad" : "good"];
  return [state, state === "lost" ? "bad" : ""];
}

/** @param {string} since */
function age(since) {
  const minutes = Math.floor((Date.now() - Date.parse(since)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** @param {Tile} tile */
function heading(tile) {
  const [words, tone] = status(tile);
  const isAgents = !["user", "script"].includes(tile.opened_by) && tile.control === "shared";
  const owner = tile.control === "user" ? "yours" : isAgents && `by ${tile.opened_by}`;
  const cause = tile.agent?.failure ? tile.agent.reason : tile.agent?.background;
  const machine = tile.endpoint !== "local" && `on ${tile.endpoint}`;
  const facts = [machine, queueWords(tile), cause, age(tile.since), tile.agent?.name, owner, tile.branch].filter(Boolean);
  const letters = [...tile.name];
  const parts = [letters.slice(0, -NAME_END_CHARS), letters.slice(-NAME_END_CHARS)].map((part) => make("span", {}, part.join("")));
  return make(
    "span",
    { className: "heading" },
    make("span", { className: isAgents ? "name by-agent" : "name" }, ...parts),
    make("span", { className: "detail" }, make("span", { className: tone }, words), ` · ${facts.join(" · ")}`),
  );
}

/** @type {WeakMap<HTMLElement, {tile: Tile, age: string}>} */
const drawn = new WeakMap();

/**
 * Gives an element the heading of a terminal, unless it has that already.
 * @param {HTMLElement} element
 * @param {Tile} tile
 * @param {string | null} [subtitle]
 */
export function drawHeading(element, tile, subtitle) {
  const [last, now] = [drawn.get(element), { tile, age: age(tile.since) }];
  if (last?.tile === tile && last.age === now.age) return;
  drawn.set(element, now);
  const fresh = heading(tile);
  if (subtitle) fresh.append(make("span", { className: "detail" }, subtitle));
  if (!element.firstChild?.isEqualNode(fresh)) element.replaceChildren(fresh);
}
