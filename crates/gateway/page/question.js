// One question: all of what it asks, and then the controls that answer it. Nothing here is ever
// reused for the next question.

import { brief, make } from "./dom.js";
import { drawForm, optionWords } from "./form.js";
import { drawGist, readGist } from "./gist.js";
import { keep, kept, watchKept } from "./kept.js";
import { newOrder, ordersUnderWay, send } from "./outbox.js";
import { whenSteady } from "./steady.js";
import { nameOf } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./tiles.js").Question} Question
 * @typedef {import("./form.js").FormQuestion} FormQuestion
 * @typedef {(answer: {option?: number, text?: string, answers?: {options?: string[], text?: string | null}[]}, inWords: string) => void} Answering
 */

const MAX_NAMED_CHARS = 40;

/**
 * @param {string | undefined} draftName It is missing for a secret, which is masked and kept nowhere.
 * @param {string | undefined} label That of the option which takes the words, if one does.
 * @param {(text: string) => void} onSubmit
 */
function ownWords(draftName, label, onSubmit) {
  const [type, value] = draftName ? ["text", kept(draftName, "")] : ["password", ""];
  const input = make("input", { type, value, placeholder: label ?? "Your answer", ariaLabel: "Your answer", autocomplete: "off", required: Boolean(label) });
  input.oninput = () => draftName && keep(draftName, input.value);
  if (draftName) {
    watchKept(input, draftName);
    input.addEventListener("kept", () => input.value !== kept(draftName, input.value) && (input.value = kept(draftName, "")));
  }
  const form = make("form", { className: "row" }, input, make("button", {}, "Answer"));
  form.onsubmit = (event) => {
    event.preventDefault();
    onSubmit(input.value);
  };
  return form;
}

/**
 * @param {Question} question
 * @param {FormQuestion[]} form
 * @param {Answering} answer
 * @returns {HTMLElement[]}
 */
function controls(question, form, answer) {
  const draftName = `answer ${question.id}`;
  if (form.length > 1 || form[0]?.multiple) return [drawForm(form, draftName, (answers, inWords) => answer({ answers }, inWords))];
  const group = make("div", { className: "choices drives" });
  if (form.length === 1) {
    const choose = (/** @type {number} */ index) => answer({ answers: [{ options: [String(index + 1)] }] }, form[0].options[index].label);
    group.append(...form[0].options.map((option, index) => make("button", { onclick: () => choose(index) }, optionWords(option))));
    group.append(ownWords(draftName, "Your own words", (text) => answer({ answers: [{ text }] }, text)));
    return [group];
  }
  const forText = question.options.find((option) => option.takes_text);
  for (const { index, label } of question.options.filter((option) => option !== forText)) {
    group.append(make("button", { onclick: () => answer({ option: index }, label) }, label));
  }
  if (question.options.length === 0 || forText) {
    const isSecret = question.kind === "auth";
    group.append(ownWords(isSecret ? undefined : draftName, forText?.label, (text) => answer({ option: forText?.index, text }, isSecret ? "" : text)));
  }
  return [group];
}

/**
 * @param {Tile} tile
 * @param {Question} question
 * @param {FormQuestion[]} form
 * @param {() => void} onRefusal
 */
function answerable(tile, question, form, onRefusal) {
  const state = make("p", { className: "detail", role: "status", hidden: true });
  const group = make("fieldset", { className: "body answers" });
  /** @param {Promise<unknown>} ended */
  async function follow(ended) {
    group.disabled = true;
    Object.assign(state, { hidden: false, textContent: "Your answer is on its way…" });
    if (!(await ended)) return onRefusal();
    state.textContent = "It has taken your answer.";
    for (const suffix of ["", " form"]) keep(`answer ${question.id}${suffix}`, undefined);
  }
  /** @type {Answering} */
  const answer = (fields, inWords) => {
    const subject = `Your answer${inWords && ` “${brief(inWords, MAX_NAMED_CHARS)}”`} to ${nameOf(tile)}`;
    const isSecret = question.kind === "auth";
    // The question may have closed by the time of a refusal, so the person's words go into the prompt box.
    const text = [fields, ...(fields.answers ?? [])].map((own) => own.text).filter(Boolean).join("\n");
    const draft = text && !isSecret ? { text, files: [], isForAgent: true } : undefined;
    follow(send({ ...newOrder(subject, tile, { do: "answer", question: question.id, ...fields }), draft }, { isSecret }));
  };
  group.append(...controls(question, form, answer));
  ordersUnderWay(({ action }) => action.question === question.id).forEach(({ ended }) => follow(ended));
  return make("div", { className: "answering" }, group, state);
}

/**
 * The buttons come with the request and stand below its end, so none is reached without passing it.
 * Disable `body` when its question has gone.
 * @param {HTMLFieldSetElement} body
 * @param {Tile} tile
 * @param {Question} question
 * @param {boolean} offersScreen Whether the terminal's screen is out of sight, and may be offered.
 */
export async function fillWithQuestion(body, tile, question, offersScreen) {
  const gist = await readGist(tile, () => !body.disabled);
  if (!gist) return;
  // Someone may have typed into its form, which is then answered from the screen.
  const readAgain = () => fillWithQuestion(body, tile, question, offersScreen);
  const parts = /** @type {HTMLElement[]} */ ([drawGist(gist.lines), answerable(tile, question, gist.form, readAgain)]);
  if (offersScreen && gist.context.length > 0) {
    parts.push(make("details", { open: gist.lines.length === 0 }, make("summary", {}, "Its screen"), drawGist(gist.context.slice(1))));
  }
  whenSteady(() => body.replaceChildren(...parts));
}

export const emptyQuestion = () => make("fieldset", { className: "body" }, make("p", { className: "detail" }, "Loading the question…"));
