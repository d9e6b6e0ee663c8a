// One terminal's screen with its history above it. At the bottom it is live. Scrolled up it is a
// still copy of the history, so that nothing moves under the reader.

import { arrange, byId, make } from "./dom.js";
import { StillCopy, drawLine, fromBottom } from "./history.js";
import { follow, pause } from "./link.js";
import { drawSpan } from "./spans.js";

/**
 * @typedef {object} Frame
 * @property {number} height
 * @property {[number, import("./spans.js").Span[], boolean][]} rows Those that have changed.
 * @property {number} top The number of the screen's first line.
 * @property {import("./history.js").Page | null} above Lines that have gone above the screen.
 * @property {boolean} hides_input
 * @property {boolean} is_alternate A full-screen program has it, so no lines lie above it.
 */

/** Lines kept above the live screen, so that there is something to start a scroll in. */
const LINES_ABOVE = 60;
const NEAR_BOTTOM_PX = 12;
const RETRY_MS = 1000;

const [scroller, history, screen, live] = ["scroller", "history", "screen", "live"].map(byId);

export class Screen {
  /** @type {HTMLElement[]} */
  #rows = [];
  /**
   * The lines just above the screen, by their numbers.
   * @type {Map<number, HTMLElement>}
   */
  #above = new Map();
  /** The number of the first line of the latest screen, and of the one that is drawn. */
  #top = 1;
  #drawnTop = 1;
  /** @type {StillCopy | undefined} */
  #still;
  #lastScrollTop = 0;
  #isAlternate = false;
  /** The reader has moved about in a full-screen program, and has not typed since. */
  #isPanned = false;
  #closed = new AbortController();
  #target;

  /**
   * @param {string} target
   * @param {() => boolean} mayChange Whether a feed that has ended is worth reading again.
   * @param {(frame: Frame) => void} onFrame
   */
  constructor(target, mayChange, onFrame) {
    this.#target = target;
    const { signal } = this.#closed;
    const take = (/** @type {Frame} */ frame, /** @type {boolean} */ isFirst) => {
      this.#take(frame, isFirst);
      onFrame(frame);
    };
    signal.onabort = follow("screen", { target }, take, () => mayChange() || this.#rows.length === 0);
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
    this.#still?.drop();
    this.#still = undefined;
  }

  pin() {
    if (this.#still || this.#isPanned) return;
    const cursor = screen.querySelector(".cursor");
    if (!cursor || !this.#isAlternate) scroller.scrollTop = scroller.scrollHeight;
    if (this.#isAlternate) cursor?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.#lastScrollTop = scroller.scrollTop;
  }

  /**
   * Resolves to the number of the line that is shown, which is the nearest that there is.
   * @param {number} line
   */
  async showLine(line) {
    const still = new StillCopy(this.#target, this.#drawnTop, this.#isAlternate);
    const { number, show } = await still.loadAround(line);
    if (this.#closed.signal.aborted) return number;
    if (show) {
      this.#still?.drop();
      [this.#still, live.hidden] = [still, false];
      show();
      this.#lastScrollTop = scroller.scrollTop;
    } else this.goLive();
    return number;
  }

  goLive() {
    this.#isPanned = false;
    if (!this.#still) return;
    this.#still.drop();
    [this.#still, screen.hidden, live.hidden] = [undefined, false, true];
    this.#draw();
  }

  /**
   * @param {Frame} frame
   * @param {boolean} isFirst
   */
  #take({ height, rows, top, above, is_alternate }, isFirst) {
    // A scroll may have begun whose event has not come yet.
    this.#onScroll();
    this.#isPanned &&= is_alternate === this.#isAlternate;
    this.#isAlternate = is_alternate;
    this.#rows = Array.from({ length: height }, (_, index) => (!isFirst && this.#rows[index]) || make("span", {}, "\n"));
    for (const [index, spans, isWrapped] of rows) {
      const end = make("span", { className: isWrapped ? "soft" : "" }, "\n");
      this.#rows[index] = make("span", {}, ...spans.map(drawSpan), end);
    }
    const lines = new Map(isFirst || is_alternate ? [] : this.#above);
    above?.lines.forEach((spans, index) => lines.set(above.from + index, drawLine(spans)));
    this.#above = new Map();
    const oldest = Math.max(top - LINES_ABOVE, Math.min(top, ...lines.keys()));
    // The daemon leaves out blank lines that nothing follows yet.
    for (let number = oldest; number < top; number += 1) this.#above.set(number, lines.get(number) ?? drawLine([]));
    this.#top = top;
    if (!this.#still) this.#draw();
  }

  #draw() {
    const last = this.#rows.findLastIndex((row) => row.textContent !== "\n");
    // Rows and lines that stay keep a selection in them.
    arrange(screen, this.#rows.slice(0, last + 1));
    arrange(history, [...this.#above.values()]);
    this.#drawnTop = this.#top;
    this.pin();
  }

  #onScroll() {
    const moved = scroller.scrollTop - this.#lastScrollTop;
    this.#lastScrollTop = scroller.scrollTop;
    const isAtBottom = fromBottom() <= NEAR_BOTTOM_PX;
    if (!this.#still && this.#isAlternate) this.#isPanned = moved === 0 ? this.#isPanned : !isAtBottom;
    else if (!this.#still && moved < 0 && !isAtBottom) {
      this.#still = new StillCopy(this.#target, this.#drawnTop, false);
      live.hidden = false;
    }
    if (!this.#still || moved === 0) return;
    if (isAtBottom && moved > 0 && !this.#isAlternate && this.#still.reaches(this.#top)) this.goLive();
    else this.#extend(this.#still, moved > 0);
  }

  /**
   * @param {StillCopy} still
   * @param {boolean} isGoingDown
   */
  async #extend(still, isGoingDown) {
    for (let mayNeedMore = true; mayNeedMore && still === this.#still; ) {
      try {
        mayNeedMore = await still.extend(isGoingDown);
        // The copy's own scrolling, which holds the view still, is not the reader's.
        if (mayNeedMore) this.#lastScrollTop = scroller.scrollTop;
      } catch {
        await pause(RETRY_MS);
      }
    }
  }
}
