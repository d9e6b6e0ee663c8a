// A dialog with some text and a few buttons.

import { byId, make } from "./dom.js";

/** @typedef {{label: string, run: () => unknown, isPrimary?: boolean}} SheetChoice */

const sheet = /** @type {HTMLDialogElement} */ (byId("sheet"));
sheet.addEventListener("click", ({ target }) => target === sheet && sheet.close());
addEventListener("popstate", () => sheet.close());

/**
 * @param {string} title
 * @param {SheetChoice[]} choices
 * @param {HTMLElement[]} details
 */
export function offer(title, choices, ...details) {
  const button = (/** @type {SheetChoice} */ { label, run, isPrimary }) => {
    const onclick = () => {
      sheet.close();
      run();
    };
    return make("button", { onclick, className: isPrimary ? "primary" : "" }, label);
  };
  const buttons = [...choices, { label: "Cancel", run() {} }].map(button);
  const heading = make("h2", { id: "sheet-title", tabIndex: -1, autofocus: true }, title);
  sheet.replaceChildren(make("div", { className: "choices" }, heading, ...details, ...buttons));
  sheet.showModal();
}

/**
 * Asks before something that is hard to take back.
 * @param {string} question
 * @param {string} label
 * @param {() => unknown} run
 * @param {HTMLElement[]} details
 */
export const confirmThen = (question, label, run, ...details) => offer(question, [{ label, run, isPrimary: true }], ...details);
