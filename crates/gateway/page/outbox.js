// Actions on their way. Each keeps its id through every try, so that it is applied once.

import { briefNotice, notice } from "./dom.js";
import { Refusal, ask, pause } from "./link.js";

/** @typedef {{text: string} | {paste: string} | {key: string}} Typed */
/** @typedef {{target: string, parts: Typed[], at: number}} Batch */

/** Keys are not checked against the screen, so late ones could land anywhere. */
const KEYS_EXPIRE_MS = 3000;
const SLOW_MS = 2500;

const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/**
 * Tries until the server answers or the person cancels. Resolves to whether it was applied.
 * @param {string} what Such as "Your answer".
 * @param {string} target
 * @param {object} action
 */
export async function act(what, target, action) {
  const order = { id: newId(), target, ...action };
  /** @type {HTMLElement | undefined} */
  let waiting;
  let isCancelled = false;
  const showWaiting = () => {
    waiting ??= notice(`${what} is not sent yet. Still trying…`, "Stop", () => (isCancelled = true));
  };
  const slow = setTimeout(showWaiting, SLOW_MS);
  try {
    while (!isCancelled) {
      try {
        /** @type {string | null} */
        const remark = await ask("act", order);
        if (remark) briefNotice(remark);
        return true;
      } catch (error) {
        if (error instanceof Refusal) {
          briefNotice(`${what} was refused: ${error.message}.`);
          return false;
        }
        showWaiting();
        await pause(1000);
      }
    }
    return false;
  } finally {
    clearTimeout(slow);
    waiting?.remove();
  }
}

/** @type {Batch | undefined} */
let gathering;
let latest = Promise.resolve(true);

/**
 * Keys go in order, and those typed while others are on their way go together.
 * @param {string} target
 * @param {Typed[]} parts
 */
export function type(target, parts) {
  if (gathering?.target === target) {
    gathering.parts.push(...parts);
    return latest;
  }
  const batch = (gathering = { target, parts, at: Date.now() });
  return (latest = latest.then(() => {
    if (gathering === batch) gathering = undefined;
    return deliver(batch);
  }));
}

/** @param {Batch} batch */
async function deliver({ target, parts, at }) {
  const order = { id: newId(), target, do: "type", parts };
  let problem = "may not have been sent: the link is down";
  while (Date.now() - at < KEYS_EXPIRE_MS) {
    try {
      await ask("act", order);
      return true;
    } catch (error) {
      if (error instanceof Refusal) {
        problem = `was not sent: ${error.message}`;
        break;
      }
      await pause(300);
    }
  }
  briefNotice(`What you typed ${problem}.`);
  return false;
}
