// Actions on their way. Each keeps its id through every try, so that it is applied once. Each try
// expires, so that one which lay in a stalled link does nothing when it arrives at last.

import { Refusal, ask, onServerClock, pause, setServerTime } from "./link.js";
import { briefNotice, notice } from "./notices.js";

/**
 * @typedef {{lasting_target: string, name: string}} Recipient A terminal, or an epic.
 * @typedef {{fate: "done" | "not_run" | "refused" | "unknown", now: string, remark?: string | null, message?: string}} Report
 */

const FIRST_TRY_MS = 3000;
const LONGEST_TRY_MS = 30_000;
const RETRY_MS = 500;
const SLOW_MS = 2500;

/**
 * The actions that the server has not confirmed yet.
 * @type {Set<{target: string, stop: () => void, ended: Promise<boolean>}>}
 */
const underWay = new Set();

const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/**
 * Stops an order for good, and tells the person whether it had run. Resolves to whether it had.
 * @param {string} subject
 * @param {object} order
 */
async function takeBack(subject, order) {
  const removeNotice = notice(`${subject} is stopped. Finding out whether it had already arrived…`);
  try {
    for (;;) {
      try {
        /** @type {Report} */
        const { fate, message, remark } = await ask("stop", order);
        const words = {
          done: `had already arrived, and was carried out${remark ? `. ${remark}` : ""}`,
          not_run: "was not sent, and never will be",
          refused: `was refused: ${message}`,
          unknown: "may have been carried out. Look at the terminal before you send it again",
        };
        notice(`${subject} ${words[fate]}.`);
        return fate === "done";
      } catch (error) {
        if (error instanceof Refusal) return false;
        await pause(2 * RETRY_MS);
      }
    }
  } finally {
    removeNotice();
  }
}

/**
 * Tries until the server answers or `stopped` fires. Resolves to whether it was applied.
 * @param {string} subject Such as "Your answer to review".
 * @param {Recipient} recipient
 * @param {object} action
 * @param {AbortSignal} stopped
 * @param {number} deadline No try may begin after this, as `performance.now()` gives it.
 */
export async function deliver(subject, recipient, action, stopped, deadline = Infinity) {
  const began = performance.now();
  const order = { id: newId(), first_tried_at: onServerClock(began) };
  for (let life = FIRST_TRY_MS; !stopped.aborted; await pause(RETRY_MS, stopped)) {
    const expires_at = onServerClock(Math.min(performance.now() + life, deadline));
    // After a long wait the person may not be looking, so what they are told stays until they do.
    const isLate = () => performance.now() - began > SLOW_MS;
    try {
      /** @type {Report} */
      const report = await ask("act", { ...order, ...action, expires_at, target: recipient.lasting_target }, stopped);
      if (report.fate === "done") {
        if (isLate()) notice(`${subject} has now been carried out.`);
        if (report.remark) briefNotice(report.remark);
        return true;
      }
      // It has expired: the link is slow, or this page's idea of the server's clock is wrong.
      setServerTime(report.now);
      life = Math.min(2 * life, LONGEST_TRY_MS);
    } catch (error) {
      if (!(error instanceof Refusal)) continue;
      const cause = error.code === "not_found" ? "that terminal has been removed" : error.message;
      (isLate() ? notice : briefNotice)(`${subject} was refused: ${cause}.`);
      return false;
    }
  }
  return takeBack(subject, order);
}

/**
 * Delivers an action, and offers to stop it if that takes long. Resolves to whether it was applied.
 * @param {string} subject
 * @param {Recipient} recipient
 * @param {object} action
 * @param {Promise<unknown>} [turn] It is a key, which is sent after this, and which no later key stops.
 */
export async function act(subject, recipient, action, turn) {
  const stopper = new AbortController();
  const stop = () => stopper.abort();
  /** @type {(() => void) | undefined} */
  let removeNotice;
  const slow = setTimeout(() => (removeNotice = notice(`${subject} is not sent yet. Still trying…`, "Stop", stop)), SLOW_MS);
  const endNotice = () => {
    clearTimeout(slow);
    removeNotice?.();
  };
  stopper.signal.onabort = endNotice;
  const ended = Promise.resolve(turn).then(() => deliver(subject, recipient, action, stopper.signal));
  const entry = { target: recipient.lasting_target, stop, ended };
  if (!turn) underWay.add(entry);
  return ended.finally(() => {
    underWay.delete(entry);
    endNotice();
  });
}

/**
 * Stops every action that is on its way to a terminal. Resolves once the fate of each is known.
 * @param {Recipient} recipient
 */
export function stopAllFor(recipient) {
  const entries = [...underWay].filter(({ target }) => target === recipient.lasting_target);
  entries.forEach(({ stop }) => stop());
  return Promise.all(entries.map(({ ended }) => ended));
}
