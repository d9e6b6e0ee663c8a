// The questions of an agent's form, which are answered together.

import { make } from "./dom.js";
import { keep, kept, watchKept } from "./kept.js";

/**
 * @typedef {{label: string, description: string | null}} FormOption
 * @typedef {{text: string, options: FormOption[], multiple: boolean}} FormQuestion
 * @typedef {{options: string[], text: string | null}} FormAnswer Each option is its index, from 1.
 */

/** @param {FormOption} option */
export const optionWords = ({ label, description }) => make("span", {}, label, make("span", { className: "about" }, description ?? ""));

/**
 * @param {FormQuestion} question
 * @param {number} number
 */
function drawOne({ text, options, multiple }, number) {
  const type = multiple ? "checkbox" : "radio";
  const boxes = options.map((_, index) => make("input", { type, className: "drives", name: `q${number}`, value: String(index + 1) }));
  const words = make("input", { placeholder: "Your own words", ariaLabel: `Your own words: ${text}`, autocomplete: "off", className: "drives" });
  const legend = make("legend", {}, text, make("span", { className: "about" }, multiple ? "Choose any" : ""));
  const labels = boxes.map((box, index) => make("label", { className: "option" }, box, optionWords(options[index])));
  const element = make("fieldset", { className: "choices" }, legend, ...labels, words);
  element.oninput = ({ target }) => {
    if (multiple) return;
    if (target === words) boxes.forEach((box) => (box.checked = false));
    else words.value = "";
  };
  const answer = () => ({ options: boxes.filter((box) => box.checked).map((box) => box.value), text: words.value.trim() || null });
  const show = (/** @type {FormAnswer | undefined} */ earlier) => {
    boxes.forEach((box) => (box.checked = Boolean(earlier?.options.includes(box.value))));
    if (answer().text !== (earlier?.text ?? null)) words.value = earlier?.text ?? "";
  };
  return { element, answer, show };
}

/**
 * @param {FormQuestion[]} questions
 * @param {string} draftName What has been chosen is kept under this name.
 * @param {(answers: FormAnswer[], inWords: string) => void} onSubmit
 */
export function drawForm(questions, draftName, onSubmit) {
  const parts = questions.map(drawOne);
  const answers = () => parts.map((part) => part.answer());
  const button = make("button", { className: "primary drives" }, "Answer");
  const form = make("form", { className: "body" }, ...parts.map((part) => part.element), button);
  const check = () => (button.disabled = answers().some(({ options, text }) => options.length === 0 && !text));
  const showKept = () => {
    kept(`${draftName} form`, /** @type {FormAnswer[]} */ ([])).forEach((earlier, number) => parts[number]?.show(earlier));
    check();
  };
  showKept();
  watchKept(form, `${draftName} form`);
  form.addEventListener("kept", showKept);
  form.oninput = () => {
    keep(`${draftName} form`, answers());
    check();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const words = answers().flatMap(({ options, text }, number) => [...options.map((index) => questions[number].options[Number(index) - 1].label), text]);
    onSubmit(answers(), words.filter(Boolean).join(", "));
  };
  return form;
}
