// This device's prompts that wait in a queue. One that is never typed goes back into its box.

import { restoreDraft } from "./drafts.js";
import { keep, kept, namesKept } from "./kept.js";
import { Refusal, ask, pause } from "./link.js";
import { notice } from "./notices.js";

const RETRY_MS = 1000;

/** @type {Set<string>} */
const asking = new Set();
/** @type {import("./tiles.js").Tile[]} */
let tiles = [];

/**
 * A prompt that was refused or cancelled gives its reason as a conflict.
 * @param {unknown} error
 */
const deliveryIn = (error) => (error instanceof Refusal ? { delivery: error.code === "conflict" ? "not-sent" : "unknown" } : null);

/**
 * @param {string} name
 * @param {import("./outbox.js").Order} order
 */
async function settle(name, { subject, target, identity, draft }) {
  asking.add(name);
  /** @type {{delivery: string} | null} */
  const prompt = await ask("delivery", { target, id: identity.id }).catch(deliveryIn);
  // A prompt leaves its queue a moment before its fate is known.
  const isOpen = !prompt || prompt.delivery === "queued";
  if (isOpen) await pause(RETRY_MS);
  asking.delete(name);
  if (isOpen) return settleQueued(tiles);
  if (!kept(name, null)) return;
  keep(name, undefined);
  if (prompt.delivery !== "not-sent" || !draft) return;
  restoreDraft(target, draft);
  notice(`${subject} has left its queue, and was not sent. Its text is back in the box.`);
}

/** @param {import("./tiles.js").Tile[]} all */
export function settleQueued(all) {
  tiles = all;
  for (const name of namesKept("queued ").filter((own) => !asking.has(own))) {
    const order = kept(name, /** @type {import("./outbox.js").Order | null} */ (null));
    if (order && !tiles.some((tile) => tile.lasting_target === order.target && tile.queued_prompts > 0)) settle(name, order);
  }
}

/** @param {string} id That of a prompt which the person cancels. It ends in that of its action. */
export const forgetQueued = (id) => keep(`queued ${id.split("-").pop()}`, undefined);
