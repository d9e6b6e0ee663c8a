// One terminal's screen with its history above it. At the bottom it is live. Scrolled up it is a
// still copy of the history, so that nothing moves under the reader.

import { byId, make } from "./dom.js";
import { ask, follow } from "./link.js";
import { drawSpan } from "./spans.js";

/**
 * @typedef {import("./spans.js").Span} Span
 * @typedef {{size: {cols: number, rows: number}, rows: [number, Span[], boolean][]}} Frame
 * @typedef {{from: number, first: number, screen_from: number, lines: Span[][]}} Page
 */

/** Lines kept above the live screen, so that there is something to start a scroll in. */
const LEAD_LINES = 60;
const LEAD_REFRESH_MS = 1000;
const PAGE_LINES = 300;
const NEAR_BOTTOM_PX = 12;

const [scroller, history, screen, live] = ["scroller", "history", "screen", "live"].map(byId);

const drawLine = (/** @type {Span[]} */ spans) => make("div", {}, ...spans.map(drawSpan));
const fromBottom = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

export class Screen {
  /** @type {HTMLElement[]} */
  #rows = [];
  /** The number of the top line of the still copy, once it has come, and that of the oldest. */
  #still = { top: 0, first: 0 };
  #isLive = true;
  #isLoading = false;
  #lastTop = 0;
  #leadTimer = 0;
  #closed = new AbortController();
  #target;

  /**
   * @param {string} target
   * @param {() => boolean} mayChange Whether a feed that has ended is worth reading again.
   */
  constructor(target, mayChange) {
    this.#target = target;
    const { signal } = this.#closed;
    const onFrame = (/** @type {Frame} */ frame, /** @type {boolean} */ isFirst) => this.#take(frame, isFirst);
    signal.onabort = follow("screen", { target }, onFrame, () => mayChange() || this.#rows.length === 0);
    scroller.addEventListener("scroll", () => this.#onScroll(), { signal });
    live.addEventListener("click", () => this.goLive(), { signal });
    const resizes = new ResizeObserver(() => this.pin());
    resizes.observe(scroller);
    signal.addEventListener("abort", () => resizes.disconnect());
    history.replaceChildren();
    screen.replaceChildren();
    [screen.hidden, live.hidden] = [false, true];
  }

  close() {
    this.#closed.abort();
    clearTimeout(this.#leadTimer);
  }

  pin() {
    if (!this.#isLive) return;
    scroller.scrollTop = scroller.scrollHeight;
    this.#lastTop = scroller.scrollTop;
  }

  goLive() {
    if (this.#isLive) return;
    [this.#isLive, this.#still.top, screen.hidden, live.hidden] = [true, 0, false, true];
    history.replaceChildren();
    this.#draw();
    this.#refreshLead();
  }

  /**
   * @param {Frame} frame
   * @param {boolean} isFirst
   */
  #take({ size, rows }, isFirst) {
    this.#rows = Array.from({ length: size.rows }, (_, index) => (!isFirst && this.#rows[index]) || make("span", {}, "\n"));
    for (const [index, spans, isWrapped] of rows) {
      const end = make("span", { className: isWrapped ? "soft" : "" }, "\n");
      this.#rows[index] = make("span", {}, ...spans.map(drawSpan), end);
    }
    // A scroll may have begun whose event has not come yet.
    this.#onScroll();
    if (!this.#isLive) return;
    this.#draw();
    this.#leadTimer ||= window.setTimeout(() => this.#refreshLead(), isFirst ? 0 : LEAD_REFRESH_MS);
  }

  #draw() {
    const last = this.#rows.findLastIndex((row) => row.textContent !== "\n");
    const shown = this.#rows.slice(0, last + 1);
    // Rows that stay keep a selection in them.
    shown.forEach((row, index) => {
      const old = screen.children[index];
      if (!old) screen.append(row);
      else if (old !== row) old.replaceWith(row);
    });
    [...screen.children].slice(shown.length).forEach((row) => row.remove());
    this.pin();
  }

  /**
   * `undefined` if it did not come, or is no longer wanted.
   * @param {number | null} from
   * @param {number} count
   * @returns {Promise<Page | undefined>}
   */
  async #read(from, count) {
    const wasLive = this.#isLive;
    const page = await ask("lines", { target: this.#target, from, count }).catch(() => undefined);
    return this.#closed.signal.aborted || wasLive !== this.#isLive ? undefined : page;
  }

  async #refreshLead() {
    this.#leadTimer = 0;
    const page = await this.#read(null, this.#rows.length + LEAD_LINES);
    if (!page) return;
    history.replaceChildren(...page.lines.slice(0, Math.max(0, page.screen_from - page.from)).map(drawLine));
    this.pin();
  }

  #onScroll() {
    const [hasRisen, hasSunk] = [scroller.scrollTop < this.#lastTop, scroller.scrollTop > this.#lastTop];
    this.#lastTop = scroller.scrollTop;
    if (fromBottom() <= NEAR_BOTTOM_PX) return hasSunk ? this.goLive() : undefined;
    if (this.#isLive && hasRisen) [this.#isLive, live.hidden] = [false, false];
    if (!this.#isLive && !this.#isLoading) this.#loadOlder();
  }

  async #loadOlder() {
    const { top, first } = this.#still;
    if (top > 0 && (top <= first || scroller.scrollTop > 2 * scroller.clientHeight)) return;
    const from = Math.max(first, top - PAGE_LINES);
    this.#isLoading = true;
    const page = await (top > 0 ? this.#read(from, top - from) : this.#read(null, this.#rows.length + PAGE_LINES));
    this.#isLoading = false;
    if (!page || top !== this.#still.top) return;
    const kept = fromBottom();
    if (top > 0) history.prepend(...page.lines.slice(0, Math.max(0, top - page.from)).map(drawLine));
    else history.replaceChildren(...page.lines.map(drawLine));
    [this.#still, screen.hidden] = [{ top: page.from, first: page.first }, true];
    scroller.scrollTop = scroller.scrollHeight - scroller.clientHeight - kept;
    this.#lastTop = scroller.scrollTop;
    this.#loadOlder();
  }
}
