// Going to a line of the open terminal: one with some text, one by its number, or a failed command.

import { brief, byId } from "./dom.js";
import { ask, causeOf } from "./link.js";
import { offer } from "./sheet.js";

const LAST_LINE = Number.MAX_SAFE_INTEGER;

const wanted = /** @type {HTMLInputElement} */ (byId("wanted"));
const [bar, found, toggle] = ["find", "found", "show-find"].map(byId);

/** @type {{target: string, screen: import("./screen.js").Screen, line?: number} | undefined} */
let open;

/**
 * @param {string} target
 * @param {import("./screen.js").Screen} screen
 */
export function findIn(target, screen) {
  open = { target, screen };
  found.textContent = "";
}

/** @param {(own: NonNullable<typeof open>) => Promise<string>} work It resolves to what the person is told. */
async function report(work) {
  const own = open;
  if (!own) return;
  found.textContent = "Looking…";
  const words = await work(own).catch((error) => `Not found: ${causeOf(error)}`);
  if (own === open) found.textContent = words;
}

/**
 * @param {NonNullable<typeof open>} own
 * @param {number} line
 */
async function goTo(own, line) {
  own.line = await own.screen.showLine(line);
  return `Line ${own.line}`;
}

/** @param {boolean} backward */
const find = (backward) =>
  report(async (own) => {
    const number = wanted.value.match(/^:\s*(\d{1,15})\s*$/)?.[1];
    if (number) return goTo(own, Math.max(1, Number(number)));
    if (!wanted.value) return "";
    // As in most editors, a capital letter makes the case count.
    const flags = wanted.value === wanted.value.toLowerCase() ? "(?i)" : "";
    const pattern = flags + wanted.value.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");
    const from = backward ? (own.line ?? LAST_LINE) - 1 : (own.line ?? 0) + 1;
    /** @type {number | null} */
    const line = await ask("find", { target: own.target, pattern, from, backward });
    if (line !== null) return goTo(own, line);
    return own.line ? `Nothing ${backward ? "older" : "newer"} than line ${own.line}` : "Not found";
  });

const listFailures = () =>
  report(async (own) => {
    /** @type {{command: string, exit_code: number, first_line: number}[]} */
    const commands = await ask("failed", { target: own.target });
    const choices = commands.map(({ command, exit_code, first_line }) => ({
      label: `${brief(command, 120)} (exited ${exit_code})`,
      run: () => report(() => goTo(own, first_line)),
    }));
    if (choices.length === 0) return "No command is known to have failed";
    offer("Failed commands", choices);
    return "";
  });

toggle.onclick = () => {
  toggle.ariaPressed = String(bar.hidden);
  bar.hidden = !bar.hidden;
  wanted.focus();
};
wanted.oninput = () => open && delete open.line;
bar.addEventListener("submit", (event) => {
  event.preventDefault();
  find(true);
});
byId("newer").onclick = () => find(false);
byId("failed").onclick = listFailures;
