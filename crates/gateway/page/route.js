// The address says what is shown: `#`, `#/new`, or `#TARGET` with `/TAB` after it. The entry in the
// browser's history also says which list is at home, and whether there is a page to go back to.

/**
 * @typedef {{target: string, tab: string, isNew: boolean, home: string}} Route
 * @typedef {{home: string, hasBack: boolean}} Entry
 */

/** @type {Entry} */
let entry = history.state ?? { home: "inbox", hasBack: false };
history.replaceState(entry, "");

/** @type {(() => void)[]} */
const listeners = [];
const announce = () => listeners.forEach((listener) => listener());

/** @param {() => void} listener */
export const onRoute = (listener) => listeners.push(listener);

/** @returns {Route} */
export function route() {
  const [encoded, tab = ""] = location.hash.slice(1).split("/");
  const target = new URLSearchParams(`t=${encoded}`).get("t") ?? "";
  return { target, tab, isNew: location.hash === "#/new", home: entry.home };
}

/**
 * @param {string} target
 * @param {string} [tab]
 */
export const hashOf = (target, tab) => `#${encodeURIComponent(target)}${tab ? `/${tab}` : ""}`;

/**
 * Changes the address, with no new entry for Back to stop at and no new drawing.
 * @param {string} hash
 */
export const rename = (hash) => hash === location.hash || history.replaceState(entry, "", hash);

/** @param {string} hash */
export function showInPlace(hash) {
  rename(hash);
  announce();
}

/** @param {string} home */
export function showHome(home) {
  entry = { ...entry, home };
  history.replaceState(entry, "");
  announce();
}

/** @param {string} hash */
export function openNotified(hash) {
  if (hash === "#") showHome("inbox");
  location.hash = hash;
}

const goBack = () => (entry.hasBack ? history.back() : showInPlace("#"));
document.querySelectorAll(".back").forEach((button) => button.addEventListener("click", goBack));

addEventListener("popstate", () => {
  entry = history.state ?? { home: entry.home, hasBack: true };
  history.replaceState(entry, "");
  announce();
});
