// Typing straight into a terminal. Phone keyboards compose, correct and repeat what they have
// already sent, so text is never taken from key events: only the change in a hidden field is sent.

/** @typedef {import("./keys.js").Typed} Typed */

/** With nothing before the caret, Backspace would change nothing. */
const PADDING = " ".repeat(64);
const NAMED = /^(Enter|Tab|Escape|Home|End|PageUp|PageDown|Delete|Insert|Arrow\w+|F\d|F1[0-2])$/;

/**
 * @param {string} before
 * @param {string} after
 * @returns {Typed[]}
 */
function difference(before, after) {
  const [old, fresh] = [[...before], [...after]];
  let same = 0;
  while (same < old.length && old[same] === fresh[same]) same += 1;
  const added = fresh.slice(same).join("").split(/(\n)/).filter(Boolean);
  return [
    ...old.slice(same).map(() => ({ key: "Backspace" })),
    ...added.map((text) => (text === "\n" ? { key: "Enter" } : { text })),
  ];
}

/** @param {KeyboardEvent} event */
function keyName(event) {
  const { key, ctrlKey, altKey, shiftKey } = event;
  const isChord = ctrlKey && key.length === 1 && !shiftKey && !event.getModifierState("AltGraph");
  if (event.isComposing || event.metaKey || !(isChord || NAMED.test(key))) return undefined;
  return `${ctrlKey ? "Ctrl-" : ""}${altKey ? "Alt-" : ""}${shiftKey ? "Shift-" : ""}${key.replace("Arrow", "")}`;
}

/**
 * Returns what to call when anything else has been sent, which a correction must not reach past.
 * @param {HTMLTextAreaElement} field
 * @param {(parts: Typed[]) => void} send
 */
export function takeTyping(field, send) {
  let sent = "";
  const reset = () => void (sent = field.value = PADDING);
  field.addEventListener("focus", reset);
  field.addEventListener("input", () => {
    const parts = difference(sent, field.value);
    sent = field.value;
    if (parts.length > 0) send(parts);
    if (sent.length < 2 || sent.endsWith("\n")) reset();
  });
  field.addEventListener("keydown", (event) => {
    const key = keyName(event);
    if (!key) return;
    event.preventDefault();
    send([{ key }]);
    reset();
  });
  field.addEventListener("paste", (event) => {
    event.preventDefault();
    send([{ paste: event.clipboardData?.getData("text/plain") ?? "" }]);
    reset();
  });
  return reset;
}
