// Photos and files on their way to a terminal's machine. Each joins the terminal's draft when it is there.

import { restoreDraft } from "./drafts.js";
import { causeOf, upload } from "./link.js";
import { notice } from "./notices.js";

/** @typedef {{target: string, name: string, stop: () => void}} Upload */

const MAX_BYTES = 20 * 1024 * 1024;

/** @type {Set<Upload>} */
const uploads = new Set();

/** @param {string} target */
export const uploadsTo = (target) => [...uploads].filter((own) => own.target === target);

/** @param {File[]} files */
export function problemWith(files) {
  const large = files.find((file) => file.size > MAX_BYTES);
  return large && `${large.name} is larger than 20 MiB`;
}

/**
 * Resolves to whether the file has arrived.
 * @param {string} target
 * @param {File} file
 */
export async function attach(target, file) {
  const stopper = new AbortController();
  const entry = { target, name: file.name, stop: () => stopper.abort() };
  /** @type {import("./drafts.js").Attachment[]} */
  const files = [];
  uploads.add(entry);
  try {
    files.push({ name: file.name, path: await upload(target, file, stopper.signal) });
  } catch (error) {
    if (!stopper.signal.aborted) notice(`${file.name} was not attached: ${causeOf(error)}.`);
  }
  uploads.delete(entry);
  restoreDraft(target, { text: "", files });
  return files.length > 0;
}
