// Messages at the top of the page. They push it down, so that they never hide part of a request.

import { byId, make } from "./dom.js";
import { shift, whenSteady } from "./steady.js";

const BRIEF_MS = 8000;

/**
 * Shows `text` until its button is pressed, or the returned function is called.
 * @param {string} text
 * @param {string} label
 * @param {() => void} [onPress]
 */
export function notice(text, label = "OK", onPress) {
  const onclick = () => {
    shift(() => element.remove());
    onPress?.();
  };
  const button = make("button", { onclick }, label);
  const element = make("div", {}, text, button);
  whenSteady(() => {
    // A message that only informs is not said twice.
    if (!onPress) [...byId("notices").children].find((shown) => shown.firstChild?.textContent === text)?.remove();
    byId("notices").append(element);
  });
  return () => {
    button.disabled = true;
    whenSteady(() => element.remove());
  };
}

/** @param {string} text */
export function briefNotice(text) {
  setTimeout(notice(text), BRIEF_MS);
}
