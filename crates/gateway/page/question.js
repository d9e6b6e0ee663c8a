// One question: all of what it asks, and then the controls that answer it. Nothing here is ever
// reused for the next question.

import { make } from "./dom.js";
import { drawGist, readGist } from "./gist.js";
import { act } from "./outbox.js";
import { whenSteady } from "./steady.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./tiles.js").Question} Question
 */

/**
 * @param {Tile} tile
 * @param {Question} question
 */
function choices(tile, question) {
  const group = make("fieldset", { className: "choices drives" });
  /** @param {{option?: number, text?: string}} answer */
  async function send(answer) {
    group.disabled = true;
    group.disabled = await act(`Your answer to ${tile.name}`, tile, { do: "answer", question: question.id, ...answer });
  }
  const ownWords = question.options.find((option) => option.takes_text);
  for (const { index, label } of question.options.filter((option) => option !== ownWords)) {
    group.append(make("button", { onclick: () => send({ option: index }) }, label));
  }
  if (question.options.length === 0 || ownWords) {
    const input = make("input");
    Object.assign(input, {
      type: question.kind === "auth" ? "password" : "text",
      placeholder: ownWords?.label ?? "Your answer",
      ariaLabel: "Your answer",
      autocomplete: "off",
      required: Boolean(ownWords),
    });
    const form = make("form");
    form.appendChild(input).after(make("button", {}, "Answer"));
    group.appendChild(form).addEventListener("submit", (event) => {
      event.preventDefault();
      send({ option: ownWords?.index, text: input.value });
    });
  }
  return group;
}

/**
 * The buttons come with the request and stand below its end, so none is reached without passing it.
 * Disable the returned element when its question has gone.
 * @param {Tile} tile
 * @param {Question} question
 * @param {boolean} offersScreen Whether the terminal's screen is out of sight, and may be offered.
 */
export function drawQuestion(tile, question, offersScreen) {
  const body = make("fieldset", { className: "body" }, make("p", { className: "detail" }, "Loading the question…"));
  readGist(tile, () => !body.disabled).then((gist) => {
    if (!gist) return;
    const parts = /** @type {HTMLElement[]} */ ([drawGist(gist.lines), choices(tile, question)]);
    if (offersScreen && gist.context.length > 0) {
      parts.push(make("details", { open: gist.lines.length === 0 }, make("summary", {}, "Its screen"), drawGist(gist.context.slice(1))));
    }
    whenSteady(() => body.replaceChildren(...parts));
  });
  return body;
}
