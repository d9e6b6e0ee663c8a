// What the person has written and not sent, kept in the browser so that it outlives a reload.

const PREFIX = "kept ";
const KEPT_FOR_MS = 14 * 24 * 3600_000;

const keys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

/**
 * @param {string} key With its prefix.
 * @returns {{at: number, value: unknown} | null}
 */
const entry = (key) => JSON.parse(localStorage.getItem(key) ?? "null");

/**
 * @template Value
 * @param {string} name
 * @param {Value} otherwise
 */
export const kept = (name, otherwise) => /** @type {Value} */ (entry(PREFIX + name)?.value ?? otherwise);

/**
 * @param {string} name
 * @param {unknown} value With `undefined` it is forgotten.
 */
export function keep(name, value) {
  try {
    if (value === undefined) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify({ at: Date.now(), value }));
  } catch {
    // The browser's store is full. The page goes on, but an older copy must not come back.
    localStorage.removeItem(PREFIX + name);
  }
  tell(PREFIX + name);
}

/** @param {string | null} key */
function tell(key) {
  for (const element of document.querySelectorAll("[data-kept]")) {
    if (element.getAttribute("data-kept") === key) element.dispatchEvent(new Event("kept"));
  }
}

/**
 * A draft may be on show twice, in one page or in two. Its element gets a "kept" event at each change.
 * @param {HTMLElement} element
 * @param {string} name
 */
export const watchKept = (element, name) => element.setAttribute("data-kept", PREFIX + name);

window.addEventListener("storage", ({ key }) => tell(key));

/** @param {string} start */
export const namesKept = (start) => keys().map((key) => key.slice(PREFIX.length)).filter((name) => name.startsWith(start));

export const forgetAll = () => keys().forEach((key) => localStorage.removeItem(key));

for (const key of keys()) {
  if (Date.now() - (entry(key)?.at ?? 0) > KEPT_FOR_MS) localStorage.removeItem(key);
}
