// The box below the open terminal: a prompt for an agent, a line for anything else, or a password.

import { attach, problemWith, uploadsTo } from "./attachments.js";
import { byId, make } from "./dom.js";
import { draftOf, onDraftRestored, restoreDraft, setDraft } from "./drafts.js";
import { type } from "./keys.js";
import { briefNotice } from "./notices.js";
import { newOrder, send } from "./outbox.js";
import { confirmThen } from "./sheet.js";
import { nameOf } from "./tiles.js";

/** @typedef {import("./tiles.js").Tile} Tile */

const prompt = /** @type {HTMLTextAreaElement} */ (byId("prompt"));
const [secret, picker] = /** @type {HTMLInputElement[]} */ (["secret", "picker"].map(byId));
export const hasMouse = matchMedia("(pointer: fine)").matches;

/** @type {Tile | undefined} */
let open;
let onSend = () => {};

/**
 * While the program reads a password, the box is one that hides it and keeps no draft.
 * @param {boolean} isWanted
 */
export function offerSecretBox(isWanted) {
  if (secret.hidden !== isWanted) return;
  const hadFocus = [prompt, secret].some((box) => box === document.activeElement);
  Object.assign(secret, { hidden: !isWanted, value: "" });
  prompt.hidden = isWanted;
  if (hadFocus) (isWanted ? secret : prompt).focus();
}

/**
 * @param {string} words
 * @param {() => void} onclick
 */
const chip = (words, onclick) => make("button", { onclick, ariaLabel: `Remove ${words}` }, `${words} ✕`);

function drawDraft() {
  if (!open) return;
  const target = open.lasting_target;
  const { text, files } = draftOf(target);
  if (prompt.value !== text) prompt.value = text;
  const remove = (/** @type {string} */ path) => {
    setDraft(target, { ...draftOf(target), files: files.filter((file) => file.path !== path) });
    drawDraft();
  };
  const sending = uploadsTo(target).map(({ name, stop }) => chip(`${name} (sending…)`, stop));
  byId("attached").replaceChildren(...files.map(({ name, path }) => chip(name, () => remove(path))), ...sending);
}

/**
 * @param {Tile | undefined} tile
 * @param {() => void} whenSent
 */
export function composeFor(tile, whenSent) {
  const isAnother = open?.lasting_target !== tile?.lasting_target;
  [open, onSend] = [tile, whenSent];
  if (isAnother) {
    offerSecretBox(false);
    drawDraft();
  }
  const forAgent = { placeholder: "Prompt", autocapitalize: "sentences", spellcheck: true };
  Object.assign(prompt, tile?.agent ? forAgent : { placeholder: "Command", autocapitalize: "off", spellcheck: false });
}

/**
 * An agent gets a prompt as a transaction, which never lands in a dialog.
 * @param {Tile} tile
 * @param {import("./drafts.js").Draft} draft
 */
export async function sendDraft(tile, draft) {
  // Some agents take a path for an image only if it has a line to itself.
  const text = [draft.text, ...draft.files.map(({ path }) => path)].filter(Boolean).join(tile.agent ? "\n" : " ");
  if (!text.trim()) return;
  setDraft(tile.lasting_target, { text: "", files: [] });
  drawDraft();
  if (tile.agent) await send({ ...newOrder(`Your prompt to ${nameOf(tile)}`, tile, { do: "prompt", text }), draft: { ...draft, isForAgent: true } });
  else if (!(await type(tile, [text.includes("\n") ? { paste: text } : { text }, { key: "Enter" }]))) restoreDraft(tile.lasting_target, draft);
}

/** @param {Event} event */
function submit(event) {
  event.preventDefault();
  if (!open) return;
  if (uploadsTo(open.lasting_target).length > 0) return briefNotice("A file is still on its way. Send again when it is there.");
  onSend();
  const [tile, draft] = [open, { ...draftOf(open.lasting_target), text: prompt.value }];
  if (!secret.hidden) type(tile, [{ text: secret.value }, { key: "Enter" }]);
  else if (draft.isForAgent && !tile.agent) confirmThen("The agent for which you wrote this has gone.", "Run it as a command", () => sendDraft(tile, draft));
  else sendDraft(tile, draft);
  secret.value = "";
}

/**
 * Resolves to whether all have arrived.
 * @param {string} target
 * @param {File[]} files
 */
export async function attachAll(target, files) {
  const problem = problemWith(files);
  if (problem) briefNotice(`Nothing was attached: ${problem}.`);
  const arrivals = problem ? [] : files.map((file) => attach(target, file));
  drawDraft();
  return !problem && (await Promise.all(arrivals)).every(Boolean);
}

onDraftRestored((target) => target === open?.lasting_target && drawDraft());
byId("compose").onsubmit = submit;
prompt.oninput = () => open && setDraft(open.lasting_target, { isForAgent: Boolean(open.agent), ...draftOf(open.lasting_target), text: prompt.value });
// Another tab has changed a draft.
window.addEventListener("storage", ({ key }) => key?.endsWith(`draft ${open?.lasting_target}`) && drawDraft());
prompt.addEventListener("keydown", (event) => {
  if (hasMouse && event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
});
prompt.addEventListener("paste", (event) => {
  const files = [...(event.clipboardData?.files ?? [])];
  if (open && files.length > 0 && !event.clipboardData?.getData("text/plain")) attachAll(open.lasting_target, files);
});
byId("attach").onclick = () => picker.click();
picker.onchange = () => {
  if (open) attachAll(open.lasting_target, [...(picker.files ?? [])]);
  picker.value = "";
};
