// The open terminal: its heading, its question, and the ways to type to it.

import { byId, make } from "./dom.js";
import { type } from "./keys.js";
import { act } from "./outbox.js";
import { drawQuestion } from "./question.js";
import { updateQueue } from "./queue.js";
import { Screen } from "./screen.js";
import { shift, whenSteady } from "./steady.js";
import { heading, identityOf, questionOf } from "./tiles.js";
import { takeTyping } from "./typing.js";

/** @typedef {import("./tiles.js").Tile} Tile */

const [prompt, keyboard] = /** @type {HTMLTextAreaElement[]} */ (["prompt", "keyboard"].map(byId));
const secret = /** @type {HTMLInputElement} */ (byId("secret"));
const hasMouse = matchMedia("(pointer: fine)").matches;

/** @type {{tile: Tile, screen: Screen} | undefined} */
let open;
/** @type {{identity: string, body: HTMLFieldSetElement} | undefined} */
let asked;
/**
 * By each terminal's lasting target.
 * @type {Map<string, string>}
 */
const drafts = new Map();

/**
 * While the program reads a password, the box is one that hides it and keeps no draft.
 * @param {boolean} isWanted
 */
function offerSecretBox(isWanted) {
  if (secret.hidden !== isWanted) return;
  const hadFocus = [prompt, secret].some((box) => box === document.activeElement);
  Object.assign(secret, { hidden: !isWanted, value: "" });
  prompt.hidden = isWanted;
  if (hadFocus) (isWanted ? secret : prompt).focus();
}

const layOutQuestion = () => byId("asked").replaceChildren(...(asked ? [asked.body] : []));

/** @param {Tile | undefined} tile */
function updateQuestion(tile) {
  const question = tile && questionOf(tile);
  if (asked?.identity === (question ? identityOf(tile) : undefined)) return;
  if (asked) asked.body.disabled = true;
  asked = question ? { identity: identityOf(tile), body: drawQuestion(tile, question, false) } : undefined;
  whenSteady(layOutQuestion);
}

/** @param {Tile | undefined} tile */
export function drawTerminal(tile) {
  byId("terminal").hidden = !tile;
  updateQuestion(tile);
  updateQueue(tile);
  const isAnother = open?.tile.lasting_target !== tile?.lasting_target;
  if (open && (isAnother || (open.tile.state !== "running" && tile?.state === "running"))) {
    drafts.set(open.tile.lasting_target, prompt.value);
    open.screen.close();
    open = undefined;
    offerSecretBox(false);
  }
  if (!tile) return;
  if (!open) {
    shift(layOutQuestion);
    open = { tile, screen: new Screen(tile.lasting_target, () => open?.tile.state === "running", offerSecretBox) };
    prompt.value = drafts.get(tile.lasting_target) ?? "";
    const hasBeenSeen = tile.need && tile.need !== "needs-input" && !document.body.classList.contains("watches");
    if (hasBeenSeen) act(`Dismissing ${tile.name}`, tile, { do: "dismiss", item: tile.item_id });
  }
  open.tile = tile;
  byId("heading").replaceChildren(heading(tile));
  byId("controls").hidden = byId("hold").hidden = tile.state !== "running";
  byId("hold").replaceChildren(make("span", {}, tile.control === "user" ? "Hand back" : "Disconnect AI"));
  const forAgent = { placeholder: "Prompt", autocapitalize: "sentences", spellcheck: true };
  Object.assign(prompt, tile.agent ? forAgent : { placeholder: "Command", autocapitalize: "off", spellcheck: false });
}

/** @param {import("./keys.js").Typed[]} parts */
function send(parts) {
  open?.screen.goLive();
  return open && type(open.tile, parts);
}

/** An agent gets a prompt as a transaction, which never lands in a dialog. */
async function submit() {
  if (!secret.hidden) {
    send([{ text: secret.value }, { key: "Enter" }]);
    secret.value = "";
    return;
  }
  const text = prompt.value;
  if (!open || !text.trim()) return;
  const { tile, screen } = open;
  prompt.value = "";
  screen.goLive();
  const line = [text.includes("\n") ? { paste: text } : { text }, { key: "Enter" }];
  if (await (tile.agent ? act(`Your prompt to ${tile.name}`, tile, { do: "prompt", text }) : send(line))) return;
  const restored = (/** @type {string | undefined} */ since) => (since ? `${text}\n${since}` : text);
  if (open?.tile.lasting_target === tile.lasting_target) prompt.value = restored(prompt.value);
  else drafts.set(tile.lasting_target, restored(drafts.get(tile.lasting_target)));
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
  const tile = open?.tile;
  if (tile?.control === "shared") act(`Taking ${tile.name} from the agents`, tile, { do: "release" });
  else if (tile && confirm(`Let agents drive ${tile.name} again?`)) act(`Handing ${tile.name} back`, tile, { do: "delegate" });
};
byId("scroller").classList.add("wraps");
byId("wrap").onclick = () => {
  byId("wrap").ariaPressed = String(byId("scroller").classList.toggle("wraps"));
  open?.screen.pin();
};
