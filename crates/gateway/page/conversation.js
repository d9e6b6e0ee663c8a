// The open agent's conversation. At its end it follows what is said, and elsewhere it holds still.

import { arrange, byId, make } from "./dom.js";
import { ask, causeOf, follow } from "./link.js";
import { drawMessages } from "./messages.js";
import { briefNotice } from "./notices.js";
import { shift, whenSteady } from "./steady.js";

/**
 * @typedef {import("./messages.js").Message} Message
 * @typedef {{text: string, status: "pending" | "in_progress" | "completed"}} Todo
 * @typedef {{after: number | null, messages: Message[], has_earlier: boolean, todos: Todo[]}} News
 */

const NEAR_END_PX = 40;
const MARKS = { pending: "☐", in_progress: "▸", completed: "☑" };

const [scroller, list, earlier, todos, asked] = ["conversation", "messages", "earlier", "todos", "asked"].map(byId);

/** @param {Todo[]} items */
function drawTodos(items) {
  const done = items.filter((todo) => todo.status === "completed").length;
  const rows = items.map(({ text, status }) => make("li", { className: status }, `${MARKS[status]} ${text}`));
  todos.replaceChildren(make("summary", {}, `Todos: ${done} of ${items.length} done`), make("ul", {}, ...rows));
  todos.hidden = items.length === 0;
  // It folds when its last one is done, and otherwise stays as the reader has left it.
  const state = done === items.length ? "done" : "open";
  if (todos.dataset.state !== state) todos.toggleAttribute("open", state === "open");
  todos.dataset.state = state;
}

export class Conversation {
  /** @type {Message[]} */
  #messages = [];
  #note = make("p", { className: "empty" }, "Loading…");
  #isLoading = false;
  /** The reader has not scrolled away from where the page has put them. */
  #follows = true;
  #scrollTop = 0;
  #closed = new AbortController();
  #target;

  /** @param {string} target */
  constructor(target) {
    this.#target = target;
    const { signal } = this.#closed;
    const onEnd = (/** @type {string} */ problem) => {
      if (problem) this.#note.textContent = `The conversation cannot be read: ${problem}.`;
      return true;
    };
    signal.onabort = follow("conversation", { target }, (/** @type {News} */ news) => whenSteady(() => this.#take(news)), onEnd);
    scroller.addEventListener("scroll", () => this.#onScroll(), { signal });
    earlier.addEventListener("click", () => this.#loadEarlier(), { signal });
    // What the reader unfolds must stay under their finger.
    list.addEventListener("click", ({ target }) => target instanceof Element && target.closest("summary") && (this.#follows = false), { signal });
    const resizes = new ResizeObserver(() => shift(() => this.#pin()));
    [scroller, list, todos, asked].forEach((element) => resizes.observe(element));
    signal.addEventListener("abort", () => resizes.disconnect());
    list.replaceChildren(this.#note);
    earlier.hidden = todos.hidden = true;
  }

  close() {
    this.#closed.abort();
  }

  goToEnd() {
    this.#follows = true;
    this.#pin();
  }

  /** A question is shown from its start, so that its buttons are reached only past all of it. */
  #pin() {
    if (scroller.hidden) return;
    const hasQuestion = scroller.contains(asked) && asked.childElementCount > 0;
    const end = hasQuestion ? asked.offsetTop - NEAR_END_PX : scroller.scrollHeight;
    scroller.scrollTop = this.#follows ? end : this.#scrollTop;
    this.#scrollTop = scroller.scrollTop;
  }

  #onScroll() {
    if (scroller.hidden || scroller.scrollTop === this.#scrollTop) return;
    this.#scrollTop = scroller.scrollTop;
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
    this.#follows = isAtEnd && asked.offsetHeight < scroller.clientHeight - 2 * NEAR_END_PX;
    if (scroller.scrollTop < scroller.clientHeight && !earlier.hidden) this.#loadEarlier();
  }

  /** @param {News} news */
  #take({ after, messages, has_earlier, todos: items }) {
    if (this.#closed.signal.aborted) return;
    // After a break in the link, what the page has stays if the news begins within it.
    const sameAt = (/** @type {number} */ index) => JSON.stringify(this.#messages[index]) === JSON.stringify(messages[0]);
    let kept = after === null ? this.#messages.findIndex(({ start }) => start === messages[0]?.start) : this.#messages.findIndex(({ start }) => start === after) + 1;
    if (kept <= 0) earlier.hidden = !has_earlier;
    for (kept = Math.max(kept, 0); messages.length > 0 && sameAt(kept); kept += 1) messages.shift();
    this.#messages = [...this.#messages.slice(0, kept), ...messages];
    this.#note.textContent = "Nothing has been said yet, or this agent does not tell. The terminal shows its screen.";
    this.#draw();
    drawTodos(items);
    this.#pin();
  }

  #draw() {
    arrange(list, this.#messages.length > 0 ? drawMessages(this.#messages) : [this.#note]);
  }

  async #loadEarlier() {
    const [first] = this.#messages;
    if (this.#isLoading || !first) return;
    this.#isLoading = true;
    try {
      /** @type {News} */
      const page = await ask("earlier", { target: this.#target, before: first.start }, this.#closed.signal);
      if (first !== this.#messages[0]) return;
      const fromEnd = scroller.scrollHeight - scroller.scrollTop;
      this.#messages.unshift(...page.messages);
      earlier.hidden = !page.has_earlier;
      this.#draw();
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
      this.#scrollTop = scroller.scrollTop;
    } catch (error) {
      if (!this.#closed.signal.aborted) briefNotice(`Earlier messages cannot be read: ${causeOf(error)}.`);
    } finally {
      this.#isLoading = false;
    }
  }
}
