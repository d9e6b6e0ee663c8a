// Keeping a button from moving under a finger. A change to the layout waits until the person has
// let go of the page, and whatever it moves takes no tap until they have had time to see it.

/** How long after the last touch the layout stays as it is. */
const HOLD_MS = 1000;
/** A finger that is already on its way down lands within this time. */
const SETTLING_MS = 600;
/** Whatever may move, and holds buttons that change something. */
const GUARDED = ".card, #asked, #queue, #doing, header";

/** @type {Set<() => void>} */
const waiting = new Set();
/** @type {WeakMap<HTMLElement, number>} */
const settlings = new WeakMap();
let isTouched = false;
let holdTimer = 0;

/** @param {HTMLElement} element */
function ignoreTapsBriefly(element) {
  clearTimeout(settlings.get(element));
  element.classList.add("settling");
  settlings.set(element, window.setTimeout(() => element.classList.remove("settling"), SETTLING_MS));
}

/** Where each guarded element is, and which buttons it holds. */
function places() {
  const elements = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(GUARDED));
  const place = (/** @type {HTMLElement} */ element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return { top, bottom, button: element.querySelector("button") };
  };
  return new Map([...elements].map((element) => [element, place(element)]));
}

/**
 * Makes a change at once. It is for what the person has asked for, such as another view.
 * @param {() => void} change
 */
export function shift(change) {
  const before = places();
  change();
  for (const [element, { top, bottom, button }] of places()) {
    const old = before.get(element);
    if (old?.top !== top || old.bottom !== bottom || old.button !== button) ignoreTapsBriefly(element);
  }
}

function makeWaitingChanges() {
  if (isTouched || holdTimer || waiting.size === 0) return;
  const changes = [...waiting];
  waiting.clear();
  shift(() => changes.forEach((change) => change()));
}

/**
 * Makes a change once no finger is on the page. A function that is already waiting runs only once.
 * @param {() => void} change
 */
export function whenSteady(change) {
  waiting.add(change);
  queueMicrotask(makeWaitingChanges);
}

/** @param {Event} event */
function hold(event) {
  if ("touches" in event) isTouched = /** @type {TouchEvent} */ (event).touches.length > 0;
  clearTimeout(holdTimer);
  holdTimer = window.setTimeout(() => {
    holdTimer = 0;
    makeWaitingChanges();
  }, HOLD_MS);
}

for (const type of ["touchstart", "touchend", "touchcancel", "pointerdown", "pointerup", "wheel"]) {
  addEventListener(type, hold, { capture: true, passive: true });
}
// The end of a touch never reaches the window if its element has left the page by then.
addEventListener("touchstart", ({ target }) => {
  for (const type of ["touchend", "touchcancel"]) target?.addEventListener(type, hold, { once: true, passive: true });
});
