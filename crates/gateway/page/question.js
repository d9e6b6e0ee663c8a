// The controls that answer one question. They are never reused for the next.

import { make } from "./dom.js";
import { act } from "./outbox.js";

/**
 * @param {string} target
 * @param {import("./tiles.js").Question} question
 */
export function choices(target, question) {
  const group = make("div", { className: "choices drives" });
  /** @param {{option: number} | {text: string}} answer */
  async function send(answer) {
    const buttons = group.querySelectorAll("button");
    buttons.forEach((button) => (button.disabled = true));
    await act("Your answer", target, { do: "answer", question: question.id, ...answer });
    buttons.forEach((button) => (button.disabled = false));
  }
  for (const { index, label } of question.options) {
    group.append(make("button", { onclick: () => send({ option: index }) }, label));
  }
  if (question.options.length === 0 || question.kind === "question") {
    const type = question.kind === "auth" ? "password" : "text";
    const input = make("input");
    Object.assign(input, { type, placeholder: "Your answer", ariaLabel: "Your answer", autocomplete: "off" });
    const form = make("form");
    form.appendChild(input).after(make("button", {}, "Answer"));
    group.appendChild(form).addEventListener("submit", (event) => {
      event.preventDefault();
      send({ text: input.value });
    });
  }
  return group;
}
