// The open terminal: its heading, its question, and the ways to type to it.

import { byId, make } from "./dom.js";
import { act, type } from "./outbox.js";
import { choices } from "./question.js";
import { Screen } from "./screen.js";
import { heading, questionOf } from "./tiles.js";
import { takeTyping } from "./typing.js";

/** @typedef {import("./tiles.js").Tile} Tile */

const [prompt, keyboard] = /** @type {HTMLTextAreaElement[]} */ (["prompt", "keyboard"].map(byId));
const hasMouse = matchMedia("(pointer: fine)").matches;

/** @type {{tile: Tile, screen: Screen, asked?: string} | undefined} */
let open;
/** @type {Map<string, string>} */
const drafts = new Map();

/** @param {Tile | undefined} tile */
export function drawTerminal(tile) {
  byId("terminal").hidden = !tile;
  const isAnother = open?.tile.target !== tile?.target;
  if (open && (isAnother || (open.tile.state !== "running" && tile?.state === "running"))) {
    drafts.set(open.tile.target, prompt.value);
    open.screen.close();
    open = undefined;
  }
  if (!tile) return;
  if (!open) {
    open = { tile, screen: new Screen(tile.target, () => open?.tile.state === "running") };
    prompt.value = drafts.get(tile.target) ?? "";
    const hasBeenSeen = tile.need && tile.need !== "needs-input" && !document.body.classList.contains("watches");
    if (hasBeenSeen) act("Dismissing", tile.target, { do: "dismiss" });
  }
  open.tile = tile;
  const [question, isRunning] = [questionOf(tile), tile.state === "running"];
  if (open.asked !== JSON.stringify(question)) {
    open.asked = JSON.stringify(question);
    byId("asked").replaceChildren(...(question ? [choices(tile.target, question)] : []));
  }
  byId("heading").replaceChildren(heading(tile));
  byId("controls").hidden = byId("hold").hidden = !isRunning;
  byId("hold").replaceChildren(make("span", {}, tile.control === "user" ? "Hand back" : "Disconnect AI"));
  Object.assign(prompt, tile.agent ? { placeholder: "Prompt", autocapitalize: "sentences" } : { placeholder: "Command", autocapitalize: "off" });
}

/** @param {import("./outbox.js").Typed[]} parts */
function send(parts) {
  open?.screen.goLive();
  return open && type(open.tile.target, parts);
}

/** An agent gets a prompt as a transaction, which never lands in a dialog. */
async function submit() {
  const text = prompt.value;
  if (!open || !text.trim()) return;
  const { tile, screen } = open;
  prompt.value = "";
  screen.goLive();
  const line = [text.includes("\n") ? { paste: text } : { text }, { key: "Enter" }];
  if (await (tile.agent ? act("Your prompt", tile.target, { do: "prompt", text }) : send(line))) return;
  const restored = (/** @type {string | undefined} */ since) => (since ? `${text}\n${since}` : text);
  if (open?.tile.target === tile.target) prompt.value = restored(prompt.value);
  else drafts.set(tile.target, restored(drafts.get(tile.target)));
}

const forgetTyping = takeTyping(keyboard, send);
for (const button of byId("keys").querySelectorAll("button")) {
  // The focus stays where it is, and so does the phone's keyboard.
  button.onmousedown = (event) => event.preventDefault();
  button.onclick = () => {
    const { key } = button.dataset;
    if (!key) return document.activeElement === keyboard ? keyboard.blur() : keyboard.focus();
    forgetTyping();
    send([{ key }]);
  };
}
keyboard.onfocus = () => (byId("direct").ariaPressed = "true");
keyboard.onblur = () => (byId("direct").ariaPressed = "false");
byId("scroller").onclick = () => hasMouse && getSelection()?.isCollapsed && keyboard.focus();
byId("compose").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
prompt.addEventListener("keydown", (event) => {
  if (!hasMouse || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  submit();
});
byId("hold").onclick = () => {
  if (open?.tile.control === "shared") act("Disconnect AI", open.tile.target, { do: "release" });
  else if (open && confirm(`Let agents drive ${open.tile.name} again?`)) act("Handing back", open.tile.target, { do: "delegate" });
};
byId("scroller").classList.add("wraps");
byId("wrap").onclick = () => {
  byId("wrap").ariaPressed = String(byId("scroller").classList.toggle("wraps"));
  open?.screen.pin();
};
