// The view of a terminal's screen, and the keys that type straight into it.

import { hasMouse, offerSecretBox } from "./compose.js";
import { byId } from "./dom.js";
import { findIn } from "./find.js";
import { type } from "./keys.js";
import { Screen } from "./screen.js";
import { takeTyping } from "./typing.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./keys.js").Typed} Typed
 */

const keyboard = /** @type {HTMLTextAreaElement} */ (byId("keyboard"));
const buttons = [...byId("keys").querySelectorAll("button")];
const modifiers = buttons.filter((button) => button.dataset.modifier);

/** @type {{tile: Tile, screen: Screen, isFullScreen: boolean} | undefined} */
let open;

/** @param {boolean} wraps */
function setWrapping(wraps) {
  byId("wrap").ariaPressed = String(byId("scroller").classList.toggle("wraps", wraps));
  open?.screen.pin();
}

/** @param {import("./screen.js").Frame} frame */
function onFrame({ hides_input, is_alternate }) {
  offerSecretBox(hides_input);
  // An editor's rows must keep their places, while an agent's are mostly prose.
  const isFullScreen = is_alternate && !open?.tile.agent;
  if (open && open.isFullScreen !== isFullScreen) setWrapping(!(open.isFullScreen = isFullScreen));
}

/** @param {Tile | undefined} tile */
export function showScreenOf(tile) {
  const hasRestarted = open?.tile.state !== "running" && tile?.state === "running";
  if (open && (open.tile.lasting_target !== tile?.lasting_target || hasRestarted)) {
    if (open.isFullScreen) setWrapping(true);
    open.screen.close();
    open = undefined;
    offerSecretBox(false);
    modifiers.forEach((button) => (button.ariaPressed = "false"));
  }
  if (!tile) return;
  if (!open) {
    open = { tile, screen: new Screen(tile.lasting_target, () => open?.tile.state === "running", onFrame), isFullScreen: false };
    findIn(tile.lasting_target, open.screen);
  }
  open.tile = tile;
}

export const goLive = () => open?.screen.goLive();

/**
 * Ctrl and Alt apply to the next key or letter, and are then let go.
 * @param {Typed[]} parts
 * @returns {Typed[]}
 */
function withModifiers([first, ...rest]) {
  const held = modifiers.filter((button) => button.ariaPressed === "true");
  if (held.length === 0 || "paste" in first) return [first, ...rest];
  held.forEach((button) => (button.ariaPressed = "false"));
  forgetTyping();
  const [name, ...letters] = "key" in first ? [first.key] : [...first.text];
  const key = [...held.map((button) => button.dataset.modifier).filter((own) => !name.includes(`${own}-`)), name === " " ? "Space" : name].join("-");
  return [{ key }, ...letters.map((text) => ({ text })), ...rest];
}

/** @param {Typed[]} parts */
function send(parts) {
  goLive();
  if (open) type(open.tile, withModifiers(parts));
}

const forgetTyping = takeTyping(keyboard, send);
for (const button of buttons) {
  // The focus stays where it is, and so does the phone's keyboard.
  button.onmousedown = (event) => event.preventDefault();
  button.onclick = () => {
    const { key, modifier } = button.dataset;
    forgetTyping();
    if (key) return send([{ key }]);
    if (modifier) button.ariaPressed = String(button.ariaPressed !== "true");
    if (!modifier && document.activeElement === keyboard) keyboard.blur();
    else keyboard.focus();
  };
}
keyboard.onfocus = () => (byId("direct").ariaPressed = "true");
keyboard.onblur = () => (byId("direct").ariaPressed = "false");
byId("scroller").onclick = () => hasMouse && getSelection()?.isCollapsed && keyboard.focus();
byId("wrap").onclick = () => setWrapping(byId("wrap").ariaPressed !== "true");
setWrapping(true);
