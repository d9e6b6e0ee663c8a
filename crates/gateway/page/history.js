// A still copy of a terminal's history, for reading. It is always one run of numbered lines, which
// grows at either end as the reader nears it. What is in view never moves.

import { byId, make } from "./dom.js";
import { ask } from "./link.js";
import { drawSpan } from "./spans.js";

/**
 * @typedef {import("./spans.js").Span} Span
 * @typedef {{from: number, first: number, last: number, screen_from: number, lines: Span[][]}} Page
 */

const PAGE_LINES = 300;

const [scroller, history, screen] = ["scroller", "history", "screen"].map(byId);

export const drawLine = (/** @type {Span[]} */ spans) => make("div", {}, ...spans.map(drawSpan));
export const fromBottom = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

/**
 * Makes a change, and then scrolls so that `after()` is where `before` was.
 * @param {Element} before
 * @param {() => void} change
 * @param {() => Element | undefined} after
 */
function holdingStill(before, change, after) {
  const place = before.getBoundingClientRect().top;
  change();
  scroller.scrollTop += (after()?.getBoundingClientRect().top ?? history.getBoundingClientRect().bottom) - place;
}

export class StillCopy {
  /** @type {HTMLElement[]} */
  #lines = [];
  /** The numbers of the first of `#lines`, and of the oldest line that is kept. */
  #from = 0;
  #oldest = 0;
  /** Lines from this number on were on the screen when they were read, and may have changed. */
  #screenFrom = 0;
  #hasLastLine = false;
  #isLoading = false;
  #dropped = new AbortController();
  #target;
  #top;
  #leavesOutScreen;

  /**
   * @param {string} target
   * @param {number} top The number of the first line of the screen that the reader has before them.
   * @param {boolean} leavesOutScreen A full-screen agent shows the end of what comes before it.
   */
  constructor(target, top, leavesOutScreen) {
    this.#leavesOutScreen = leavesOutScreen;
    this.#target = target;
    this.#top = top;
  }

  drop() {
    this.#dropped.abort();
  }

  /**
   * Whether the live screen follows on from this copy with no line between them.
   * @param {number} top The number of that screen's first line.
   */
  reaches(top) {
    return this.#from === 0 ? top === this.#top : this.#hasLastLine && top <= this.#screenFrom;
  }

  /**
   * Loads what the reader is about to need. Resolves to whether the copy has grown.
   * @param {boolean} isGoingDown
   */
  async extend(isGoingDown) {
    if (this.#isLoading) return false;
    this.#isLoading = true;
    try {
      const count = this.#lines.length;
      const near = 2 * scroller.clientHeight;
      if (this.#from === 0) await this.#loadFirst();
      else if (scroller.scrollTop < near && this.#from > this.#oldest) await this.#loadOlder();
      else if (isGoingDown && fromBottom() < near) await this.#loadNewer();
      return this.#lines.length > count;
    } finally {
      this.#isLoading = false;
    }
  }

  /**
   * @param {number} from
   * @param {number} count
   * @returns {Promise<Page>}
   */
  async #read(from, count) {
    /** @type {Page} */
    const page = await ask("lines", { target: this.#target, from, count }, this.#dropped.signal);
    if (!this.#leavesOutScreen) return page;
    return { ...page, last: page.screen_from - 1, lines: page.lines.slice(0, Math.max(0, page.screen_from - page.from)) };
  }

  /**
   * Loads the lines around one. `show` draws them with that one marked, and is missing if it is left out.
   * @param {number} wanted
   */
  async loadAround(wanted) {
    const page = await this.#read(Math.max(1, wanted - PAGE_LINES), 2 * PAGE_LINES);
    const number = Math.max(page.first, this.#leavesOutScreen ? wanted : Math.min(wanted, page.last));
    this.#lines = page.lines.map(drawLine);
    this.#noteEnd(page);
    const line = this.#lines[number - page.from];
    const show = () => {
      history.replaceChildren(...this.#startAt(page.from, page.first), ...this.#lines);
      screen.hidden = true;
      line.className = "found";
      scroller.scrollTo(0, line.offsetTop - scroller.clientHeight / 3);
    };
    return { number, show: line ? show : undefined };
  }

  async #loadFirst() {
    const page = await this.#read(Math.max(1, this.#top - PAGE_LINES), 2 * PAGE_LINES);
    this.#lines = page.lines.map(drawLine);
    this.#noteEnd(page);
    const show = () => {
      history.replaceChildren(...this.#startAt(page.from, page.first), ...this.#lines);
      screen.hidden = true;
    };
    holdingStill(screen, show, () => this.#lines[this.#top - page.from]);
  }

  async #loadOlder() {
    const from = Math.max(this.#oldest, this.#from - PAGE_LINES);
    const page = await this.#read(from, this.#from - from);
    const older = page.lines.slice(0, Math.max(0, this.#from - page.from)).map(drawLine);
    const anchor = this.#lines[0] ?? history;
    this.#lines.unshift(...older);
    holdingStill(anchor, () => history.prepend(...this.#startAt(this.#from - older.length, page.first), ...older), () => anchor);
  }

  async #loadNewer() {
    const from = Math.max(this.#from, Math.min(this.#from + this.#lines.length, this.#screenFrom));
    const page = await this.#read(from, PAGE_LINES + this.#from + this.#lines.length - from);
    // History may have dropped its oldest lines meanwhile, and these among them.
    const lost = Array.from({ length: Math.max(0, page.from - from) }, (_, index) =>
      index === 0 ? make("div", { className: "gap" }, `${page.from - from} lines are no longer kept.`) : make("div", { hidden: true }),
    );
    const newer = [...lost, ...page.lines.slice(Math.max(0, from - page.from)).map(drawLine)];
    const replaced = this.#lines.splice(from - this.#from);
    this.#lines = this.#lines.concat(newer);
    newer.forEach((line) => history.append(line));
    replaced.forEach((line) => line.remove());
    this.#noteEnd(page);
  }

  /**
   * Notes where the copy now starts, and gives the mark for any lines that are gone above that.
   * @param {number} from
   * @param {number} oldest
   */
  #startAt(from, oldest) {
    this.#from = from;
    this.#oldest = oldest;
    const mark = make("div", { className: "gap" }, `${from - 1} earlier lines are no longer kept.`);
    return from <= oldest && from > 1 ? [mark] : [];
  }

  /** @param {Page} page */
  #noteEnd(page) {
    this.#screenFrom = page.screen_from;
    this.#hasLastLine = page.from + page.lines.length > page.last;
  }
}
