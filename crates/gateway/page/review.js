// What the open session has changed: its diff, the comments on that, undo and landing.

import { drawFile, fileWords, linesInWords } from "./diff.js";
import { arrange, byId, counted, make } from "./dom.js";
import { ask, causeOf } from "./link.js";
import { briefNotice, notice } from "./notices.js";
import { act, ordersUnderWay } from "./outbox.js";
import { confirmThen } from "./sheet.js";
import { whenSteady } from "./steady.js";
import { nameOf } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./diff.js").FileDiff} FileDiff
 * @typedef {{number: number, cause: string, changes: string, undone_by: number | null, can_undo: boolean}} Turn
 * @typedef {{id: number, path: string, line: number, end_line: number, text: string, is_outdated: boolean}} Comment
 * @typedef {{files: FileDiff[], turns: Turn[], comments: Comment[], base: string | null, warnings: string[]}} Changes
 * @typedef {{version: string, base: string, changes: string, files: import("./diff.js").ChangedFile[], changed_check_files: string[]}} Landing
 */

const MAX_FILES = 300;

const view = byId("review");

/** @param {string} words */
const remark = (words) => make("p", { className: "about" }, words);

export class Review {
  #tile;
  /** @type {number | null} */
  #turn;
  /**
   * A file that is the same as before keeps its element, with any comment that is being written.
   * @type {Map<string, HTMLElement>}
   */
  #files = new Map();
  #reading = new AbortController();

  /** @param {Tile} tile */
  constructor(tile) {
    this.#tile = tile;
    this.#turn = JSON.parse(sessionStorage.getItem(`turn ${tile.lasting_target}`) ?? "null");
    view.replaceChildren(make("p", { className: "empty" }, "Loading…"));
    this.#read();
    const earlier = ordersUnderWay(({ target, action }) => target === tile.lasting_target && action.do === "review");
    earlier.forEach(({ ended }) => ended.then(() => void (this.#reading.signal.aborted || this.#read())));
  }

  close() {
    this.#reading.abort();
  }

  /** @param {Tile} tile */
  update(tile) {
    const hasMovedOn = tile.moment !== this.#tile.moment;
    this.#tile = tile;
    if (hasMovedOn) this.#read();
  }

  async #read() {
    this.#reading.abort();
    const { signal } = (this.#reading = new AbortController());
    try {
      /** @type {Changes} */
      const changes = await ask("review", { target: this.#tile.lasting_target, turn: this.#turn }, signal);
      whenSteady(() => signal.aborted || this.#draw(changes));
    } catch (error) {
      if (signal.aborted) return;
      const again = make("button", { onclick: () => this.#showTurn(null) }, "Try again");
      view.replaceChildren(make("p", { className: "empty" }, `Its changes cannot be shown: ${causeOf(error)}.`), again);
    }
  }

  /** @param {number | null} turn */
  #showTurn(turn) {
    this.#turn = turn;
    sessionStorage.setItem(`turn ${this.#tile.lasting_target}`, JSON.stringify(turn));
    this.#read();
  }

  /**
   * @param {string} subject
   * @param {object} step
   */
  async #act(subject, step) {
    const report = await act(subject, this.#tile, { do: "review", step });
    if (!this.#reading.signal.aborted) this.#read();
    return report;
  }

  /** @param {Changes} changes */
  #draw({ files, turns, comments, base, warnings }) {
    const old = this.#files;
    this.#files = new Map();
    for (const file of files.slice(0, MAX_FILES)) {
      const key = JSON.stringify([this.#turn, file.path, file.version, file.line_count]);
      this.#files.set(key, old.get(key) ?? drawFile(file, this.#hostOfFiles()));
    }
    const notes = warnings.map(remark);
    if (files.length === 0) notes.push(make("p", { className: "empty" }, "No file has changed."));
    if (files.length > MAX_FILES) notes.push(remark(`Only the first ${MAX_FILES} of ${files.length} files are shown.`));
    arrange(view, [this.#drawTurns(turns), ...notes, ...this.#files.values(), ...comments.map((own) => this.#drawComment(own)), this.#drawFoot(comments, base)]);
  }

  /** @returns {import("./diff.js").Host} */
  #hostOfFiles() {
    const [target, turn] = [this.#tile.lasting_target, this.#turn];
    return {
      draftName: `comment ${target} ${turn}`,
      addComment: (comment) => this.#act(`Your comment on ${comment.path}`, { kind: "comment", ...comment }),
      readMore: async ({ path, version, lines }) => {
        try {
          /** @type {Changes} */
          const { files } = await ask("review", { target, turn, more: [path, lines.length] });
          if (files[0]?.version === version) return files[0].lines;
          this.#read();
        } catch (error) {
          briefNotice(`${path} cannot be shown: ${causeOf(error)}.`);
        }
        return [];
      },
    };
  }

  /** @param {Turn[]} turns */
  #drawTurns(turns) {
    const option = (/** @type {Turn} */ { number, cause, changes, undone_by }) =>
      make("option", { value: String(number), selected: number === this.#turn }, `Turn ${number}: ${undone_by ? "undone" : changes} · ${cause}`);
    const select = make("select", { ariaLabel: "Turn" }, make("option", { value: "" }, "All turns"), ...turns.map(option));
    select.onchange = () => this.#showTurn(select.value ? Number(select.value) : null);
    const row = make("div", { className: "row" }, select);
    const turn = turns.find(({ number, can_undo }) => can_undo && (this.#turn ?? number) === number);
    if (!turn) return row;
    const undo = () => this.#act(`Undoing turn ${turn.number} of ${nameOf(this.#tile)}`, { kind: "undo", turn: turn.number });
    const onclick = () => confirmThen(`Undo turn ${turn.number}?`, "Undo it", undo, remark(`${turn.changes} · ${turn.cause}`));
    row.append(make("button", { className: "drives", onclick }, `Undo turn ${turn.number}`));
    return row;
  }

  /** @param {Comment} comment */
  #drawComment(comment) {
    const { id, path, text, is_outdated } = comment;
    const place = remark(`${path}, ${linesInWords(comment)}${is_outdated ? " (changed since)" : ""}`);
    const onclick = () => this.#act(`Removing a comment on ${path}`, { kind: "remove_comment", comment: id });
    return make("div", { className: "card comment" }, place, make("p", {}, text), make("button", { className: "drives", onclick }, "Remove"));
  }

  /**
   * @param {Comment[]} comments
   * @param {string | null} base
   */
  #drawFoot(comments, base) {
    const foot = make("fieldset", { className: "row drives foot" });
    /** @param {() => Promise<unknown>} work */
    const whileDisabled = (work) => async () => {
      foot.disabled = true;
      await work();
      foot.disabled = false;
    };
    const send = () => this.#act(`Your review of ${nameOf(this.#tile)}`, { kind: "send", comments: comments.map(({ id }) => id) });
    if (comments.length > 0) foot.append(make("button", { className: "primary", onclick: whileDisabled(send) }, `Send ${counted(comments.length, "comment")}`));
    if (base) foot.append(make("button", { className: "starts", onclick: whileDisabled(() => this.#offerLanding()) }, "Land"));
    return foot;
  }

  async #offerLanding() {
    try {
      /** @type {Landing} */
      const { version, base, changes, files, changed_check_files } = await ask("landing", { target: this.#tile.lasting_target });
      if (files.length === 0) return briefNotice("There is nothing to land.");
      const details = files.slice(0, MAX_FILES).map((file) => make("div", {}, ...fileWords(file)));
      if (changed_check_files.length > 0) details.push(make("div", { className: "bad" }, `It changes its own checks: ${changed_check_files.join(", ")}`));
      const land = () => this.#act(`Landing ${nameOf(this.#tile)}`, { kind: "land", version });
      confirmThen(`Land ${changes} on ${base}?`, "Commit and land", land, ...details);
    } catch (error) {
      notice(`It cannot be landed: ${causeOf(error)}.`);
    }
  }
}
