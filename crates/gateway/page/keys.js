// Keys and lines on their way to a terminal, in order.

import { notice } from "./notices.js";
import { deliver, newOrder, send, stopAllFor } from "./outbox.js";
import { nameOf } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {{text: string} | {paste: string} | {key: string}} Typed
 * @typedef {object} Batch
 * @property {Typed[] | null} gathering Its keys, while it can still take more.
 * @property {Promise<boolean>} sent Whether it was applied.
 * @property {Promise<boolean>} settled The same, once the fate of every earlier batch is known too.
 */

/** Keys are not checked against the screen, so late ones could land anywhere. */
const KEYS_EXPIRE_MS = 3000;

/**
 * The last batch of each terminal that has any on the way.
 * @type {Map<string, Batch>}
 */
const latest = new Map();

/**
 * @param {string} target
 * @param {Batch} batch
 */
function enqueue(target, batch) {
  latest.set(target, batch);
  batch.settled.then(() => latest.get(target) === batch && latest.delete(target));
  return batch.sent;
}

/**
 * Ctrl-C never expires. It stops what is still on its way, and follows whatever had already arrived.
 * @param {Tile} recipient
 */
function interrupt(recipient) {
  const earlier = Promise.all([latest.get(recipient.lasting_target)?.settled, stopAllFor(recipient)]);
  const order = newOrder(`Ctrl-C for ${nameOf(recipient)}`, recipient, { do: "type", parts: [{ key: "Ctrl-C" }] });
  const sent = send(order, { after: earlier }).then(Boolean);
  return enqueue(recipient.lasting_target, { gathering: null, sent, settled: sent });
}

/**
 * Keys that are typed while others are on their way go together. Resolves to whether they were sent.
 * @param {Tile} recipient
 * @param {Typed[]} typed
 */
export function type(recipient, typed) {
  if (typed.some((part) => "key" in part && part.key.toLowerCase() === "ctrl-c")) return interrupt(recipient);
  const previous = latest.get(recipient.lasting_target);
  if (previous?.gathering) {
    previous.gathering.push(...typed);
    return previous.sent;
  }
  const subject = `What you typed into ${nameOf(recipient)}`;
  const parts = [...typed];
  const deadline = performance.now() + KEYS_EXPIRE_MS;
  const expired = AbortSignal.timeout(KEYS_EXPIRE_MS);
  const earlier = previous?.settled ?? Promise.resolve(true);
  const tooLate = new Promise((resolve) => (expired.onabort = () => resolve(false)));
  const sent = Promise.race([earlier, tooLate]).then((mayFollow) => {
    batch.gathering = null;
    if (mayFollow) return deliver(newOrder(subject, recipient, { do: "type", parts }), expired, deadline).then(Boolean);
    // The rest of a line must not run without its start.
    notice(`${subject} was not sent, and never will be.`);
    return false;
  });
  /** @type {Batch} */
  const batch = { gathering: parts, sent, settled: earlier.then(() => sent) };
  return enqueue(recipient.lasting_target, batch);
}
