// What has been written for each terminal and not sent. A draft goes by the terminal's lasting target.

import { keep, kept } from "./kept.js";

/**
 * @typedef {{name: string, path: string}} Attachment A file that is on the terminal's machine.
 * @typedef {{text: string, files: Attachment[], isForAgent?: boolean}} Draft
 */

/** @type {((target: string) => void)[]} */
const listeners = [];

/** @param {(target: string) => void} listener It hears when a draft has gained something that was not typed. */
export const onDraftRestored = (listener) => listeners.push(listener);

/**
 * @param {string} target
 * @returns {Draft}
 */
export const draftOf = (target) => kept(`draft ${target}`, { text: "", files: [] });

/**
 * @param {string} target
 * @param {Draft} draft
 */
export const setDraft = (target, draft) => keep(`draft ${target}`, draft.text || draft.files.length > 0 ? draft : undefined);

/**
 * Puts something before whatever has been written since.
 * @param {string} target
 * @param {Draft} earlier
 */
export function restoreDraft(target, earlier) {
  const { text, files, isForAgent } = draftOf(target);
  setDraft(target, { isForAgent: isForAgent || earlier.isForAgent, text: [earlier.text, text].filter(Boolean).join("\n"), files: [...files, ...earlier.files] });
  listeners.forEach((listener) => listener(target));
}
