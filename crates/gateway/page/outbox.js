// Actions on their way. Each keeps its id through every try and through a reload, so that it is
// applied once. Each try expires, so that one which lay in a stalled link does nothing when it arrives.

import { restoreDraft } from "./drafts.js";
import { keep, kept, namesKept } from "./kept.js";
import { Refusal, ask, onServerClock, pause, setServerTime } from "./link.js";
import { briefNotice, notice } from "./notices.js";

/**
 * @typedef {{lasting_target: string}} Recipient A terminal, an epic or a machine.
 * @typedef {object} Report
 * @property {"done" | "running" | "not_run" | "refused" | "unknown"} fate
 * @property {string} now
 * @property {string | null} [remark]
 * @property {string | null} [opened] The terminal that the action has opened.
 * @property {string} [message]
 * @typedef {object} Order
 * @property {string} subject Such as "Your prompt to review".
 * @property {string} target
 * @property {{do: string, question?: string, [field: string]: unknown}} action
 * @property {{id: string, first_tried_at: string}} identity
 * @property {import("./drafts.js").Draft} [draft] It goes back into the box unless the action is applied.
 * @typedef {{order: Order, stop: () => void, ended: Promise<Report | undefined>}} UnderWay
 */

const FIRST_TRY_MS = 3000;
const LONGEST_TRY_MS = 30_000;
const RETRY_MS = 500;
const SLOW_MS = 2500;
/** A prompt or new work that is older when the page opens again may no longer be wanted. */
const STALE_MS = 10 * 60_000;

/**
 * The actions that the server has not confirmed yet.
 * @type {Set<UnderWay>}
 */
const underWay = new Set();

/**
 * @param {string} subject
 * @param {Recipient} recipient
 * @param {Order["action"]} action
 * @returns {Order}
 */
export function newOrder(subject, recipient, action) {
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  return { subject, target: recipient.lasting_target, action, identity: { id, first_tried_at: onServerClock(performance.now()) } };
}

/**
 * Stops an order for good, and tells the person whether it had run. Resolves to its report if it had.
 * @param {Order} order
 */
async function takeBack({ subject, identity }) {
  const removeNotice = notice(`${subject} is stopped. Finding out whether it had already arrived…`);
  try {
    for (;;) {
      try {
        /** @type {Report} */
        const report = await ask("stop", identity);
        const words = {
          done: `had already arrived, and was carried out${report.remark ? `. ${report.remark}` : ""}`,
          running: "had already arrived, and is being carried out",
          not_run: "was not sent, and never will be",
          refused: `was refused: ${report.message}`,
          unknown: "may have been carried out. Look at the terminal before you send it again",
        };
        notice(`${subject} ${words[report.fate]}.`);
        return report.fate === "done" ? report : undefined;
      } catch (error) {
        if (error instanceof Refusal) return undefined;
        await pause(2 * RETRY_MS);
      }
    }
  } finally {
    removeNotice();
  }
}

/**
 * Tries until the server answers or `stopped` fires. Resolves to the report if it was applied.
 * @param {Order} order
 * @param {AbortSignal} stopped
 * @param {number} deadline No try may begin after this, as `performance.now()` gives it.
 * @param {() => void} [onArrival] It is called while the server is still at work on it.
 * @returns {Promise<Report | undefined>}
 */
export async function deliver(order, stopped, deadline, onArrival) {
  const { subject, target, action, identity } = order;
  const began = performance.now();
  // After a long wait the person may not be looking, so what they are told stays until they do.
  const isLate = () => performance.now() - began > SLOW_MS;
  for (let life = FIRST_TRY_MS; !stopped.aborted; await pause(RETRY_MS, stopped)) {
    const expires_at = onServerClock(Math.min(performance.now() + life, deadline));
    try {
      /** @type {Report} */
      const report = await ask("act", { ...identity, ...action, expires_at, target }, stopped);
      if (report.fate === "refused") throw new Refusal(report.message);
      if (report.fate === "done") {
        if (report.remark) (isLate() ? notice : briefNotice)(`${report.remark}.`);
        else if (isLate()) briefNotice(`${subject} has now been carried out.`);
        return report;
      }
      if (report.fate === "running") onArrival?.();
      // If it has expired, the link is slow, or this page's idea of the server's clock is wrong.
      setServerTime(report.now);
      life = Math.min(2 * life, LONGEST_TRY_MS);
    } catch (error) {
      if (!(error instanceof Refusal)) continue;
      const isRemoved = error.code === "not_found" && error.message.includes(target.split(":").pop() ?? "");
      notice(`${subject} was refused: ${isRemoved ? "that terminal has been removed" : error.message}.`);
      return undefined;
    }
  }
  return takeBack(order);
}

/**
 * Delivers an order, and offers to stop it if that takes long. Resolves to the report if it was applied.
 * @param {Order} order
 * @param {object} [how]
 * @param {Promise<unknown>} [how.after] It is a key, which is sent after this, and which no later key stops.
 * @param {boolean} [how.isSecret] It must not be kept in the browser.
 * @param {boolean} [how.isStopped]
 */
export async function send(order, { after, isSecret, isStopped } = {}) {
  const name = `order ${order.identity.id}`;
  const stopper = new AbortController();
  const stop = () => stopper.abort();
  /** @type {(() => void) | undefined} */
  let removeNotice;
  let hasArrived = false;
  const slow = setTimeout(() => (removeNotice = notice(`${order.subject} is not sent yet. Still trying…`, "Stop", stop)), SLOW_MS);
  const endNotice = () => {
    clearTimeout(slow);
    removeNotice?.();
  };
  const onArrival = () => {
    if (hasArrived) return;
    hasArrived = true;
    endNotice();
    removeNotice = notice(`${order.subject} has arrived, and is being carried out…`);
  };
  stopper.signal.onabort = () => {
    endNotice();
    if (kept(name, null)) keep(name, { ...order, isStopped: true });
  };
  if (!after && !isSecret) keep(name, order);
  if (isStopped) stop();
  const ended = Promise.resolve(after).then(() => deliver(order, stopper.signal, Infinity, onArrival));
  const entry = { order, stop, ended };
  if (!after) underWay.add(entry);
  const report = await ended;
  underWay.delete(entry);
  endNotice();
  if (order.draft && !report) restoreDraft(order.target, order.draft);
  // A remark says that the agent has not got the prompt yet.
  if (order.action.do === "prompt" && report?.remark) keep(`queued ${order.identity.id}`, order);
  keep(name, undefined);
  return report;
}

/**
 * @param {string} subject
 * @param {Recipient} recipient
 * @param {Order["action"]} action
 */
export const act = (subject, recipient, action) => send(newOrder(subject, recipient, action));

/** @param {(order: Order) => boolean} isMeant */
export const ordersUnderWay = (isMeant) => [...underWay].filter(({ order }) => isMeant(order));

/**
 * Stops every action that is on its way to a terminal. Resolves once the fate of each is known.
 * @param {Recipient} recipient
 */
export function stopAllFor(recipient) {
  const entries = ordersUnderWay(({ target }) => target === recipient.lasting_target);
  entries.forEach(({ stop }) => stop());
  return Promise.all(entries.map(({ ended }) => ended));
}

/** Goes on with what an earlier page had not heard back about. */
export function resumeOrders() {
  const orders = namesKept("order ").flatMap((name) => kept(name, /** @type {(Order & {isStopped?: boolean})[]} */ ([])));
  orders.sort((one, other) => one.identity.first_tried_at.localeCompare(other.identity.first_tried_at));
  for (const order of orders) {
    const namesWhatWasSeen = ["answer", "dismiss", "review"].includes(order.action.do);
    const isStale = !namesWhatWasSeen && Date.now() - Date.parse(order.identity.first_tried_at) > STALE_MS;
    send(order, { isStopped: order.isStopped || isStale });
  }
}
