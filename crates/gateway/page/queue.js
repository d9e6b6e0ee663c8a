// The prompts that wait to be typed into the open terminal.

import { byId, make } from "./dom.js";
import { ask } from "./link.js";
import { act } from "./outbox.js";
import { forgetQueued } from "./queued.js";
import { shift, whenSteady } from "./steady.js";
import { nameOf, queueWords } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {{id: string, sender: string, text: string, held: boolean}} QueuedPrompt
 */

/** The terminal whose queue is shown, and its state when the queue was last asked for. */
let shown = { target: "", state: "" };

/**
 * @param {Tile} tile
 * @param {QueuedPrompt} prompt
 */
function drawPrompt(tile, { id, sender, text }) {
  const onclick = () => {
    forgetQueued(id);
    act(`Cancelling a prompt to ${nameOf(tile)}`, tile, { do: "cancel_prompt", prompt: id });
  };
  const words = make("pre", { className: "gist" }, make("span", { className: "note" }, `${sender}: `), text);
  return make("div", { className: "queued" }, words, make("button", { onclick }, "Cancel"));
}

/** @param {Tile} tile */
async function load(tile) {
  const asked = shown;
  /** @type {{items: QueuedPrompt[]} | undefined} */
  const queue = tile.queued_prompts > 0 ? await ask("queue", { target: tile.lasting_target }).catch(() => undefined) : { items: [] };
  // After a failure, the next drawing asks again.
  if (!queue) return void (asked.state = "");
  const parts = /** @type {HTMLElement[]} */ (queue.items.map((prompt) => drawPrompt(tile, prompt)));
  if (queue.items.some((prompt) => prompt.held)) {
    const onclick = () => act(`Letting the prompts of ${nameOf(tile)} go on`, tile, { do: "continue_queue" });
    parts.push(make("button", { onclick }, "Let them go on"));
  }
  const summary = make("summary", {}, `Prompts: ${queueWords(tile)}`);
  whenSteady(() => {
    if (shown !== asked) return;
    byId("queue").replaceChildren(summary, ...parts);
    byId("queue").hidden = parts.length === 0;
  });
}

/** @param {Tile | undefined} tile */
export function updateQueue(tile) {
  const target = tile?.lasting_target ?? "";
  const state = JSON.stringify([tile?.queued_prompts, tile?.held_prompts, tile?.since]);
  if (target === shown.target && state === shown.state) return;
  if (target !== shown.target) shift(() => (byId("queue").hidden = true));
  shown = { target, state };
  if (tile) load(tile);
}
