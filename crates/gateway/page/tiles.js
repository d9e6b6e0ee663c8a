// Terminals as the server describes them, and the two lines that name each.

import { make } from "./dom.js";

/**
 * @typedef {{id: string, kind: string, text: string | null, options: {index: number, label: string}[]}} Question
 * @typedef {{name: string, status: string, doing: string, question: Question | null}} Agent
 * @typedef {object} Tile
 * @property {string} target
 * @property {string} endpoint
 * @property {string} name
 * @property {"running" | "exited" | "lost"} state
 * @property {number | null} exit_code
 * @property {"shared" | "user"} control
 * @property {string} opened_by
 * @property {Agent | null} agent
 * @property {"needs-input" | "unresolved-stop" | "failed" | "idle" | null} need
 * @property {string} since
 * @property {string} project
 * @property {string | null} branch
 * @property {boolean} is_stale
 */

/** @param {Tile} tile */
export const linkTo = (tile) => `#${encodeURIComponent(tile.target)}`;

/** @param {Tile} tile */
export const questionOf = (tile) => (tile.state === "running" && tile.agent?.question) || null;

/** @type {Record<string, string>} */
const TONES = { "needs-input": "urgent", "unresolved-stop": "bad", running: "busy", starting: "busy" };

/** @param {Tile} tile */
function status({ agent, state, exit_code, need, is_stale }) {
  if (is_stale) return ["unreachable", "bad"];
  if (need === "idle") return ["finished", "good"];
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
export function heading(tile) {
  const [words, tone] = status(tile);
  const machine = make("span", { className: "machine" }, tile.endpoint === "local" ? "" : `${tile.endpoint}:`);
  const isAgents = !["user", "script"].includes(tile.opened_by) && tile.control === "shared";
  const owner = tile.control === "user" ? "yours" : isAgents && `by ${tile.opened_by}`;
  const facts = [age(tile.since), tile.agent?.name, owner, tile.branch].filter(Boolean);
  return make(
    "div",
    {},
    make("div", { className: isAgents ? "name by-agent" : "name" }, machine, tile.name),
    make("div", { className: "detail" }, make("span", { className: tone }, words), ` · ${facts.join(" · ")}`),
  );
}
