// Messages that lie over the top of the page.

import { byId, make } from "./dom.js";
import { ignoreTapsBriefly } from "./steady.js";

const BRIEF_MS = 8000;

/**
 * Shows `text` until its button is pressed, or the returned function is called.
 * @param {string} text
 * @param {string} label
 * @param {() => void} [onPress]
 */
export function notice(text, label = "OK", onPress) {
  const remove = () => {
    // A tap that was meant for the notice must not fall on what it covered.
    if (element.isConnected) ignoreTapsBriefly(byId("inbox"));
    element.remove();
  };
  const onclick = () => {
    remove();
    onPress?.();
  };
  const element = make("div", {}, text, make("button", { onclick }, label));
  [...byId("notices").children].find((shown) => !onPress && shown.firstChild?.textContent === text)?.remove();
  byId("notices").append(element);
  return remove;
}

/** @param {string} text */
export function briefNotice(text) {
  setTimeout(notice(text), BRIEF_MS);
}
