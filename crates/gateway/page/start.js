// The form for new work: a task for an agent, or an epic.

import { problemWith } from "./attachments.js";
import { attachAll, sendDraft } from "./compose.js";
import { byId, make } from "./dom.js";
import { draftOf, setDraft } from "./drafts.js";
import { keep, kept } from "./kept.js";
import { ask, causeOf } from "./link.js";
import { notice } from "./notices.js";
import { act, ordersUnderWay } from "./outbox.js";
import { hashOf, route, showInPlace } from "./route.js";
import { inOrder } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./outbox.js").Report} Report
 * @typedef {{other_machines: string[], templates: {name: string, description: string}[], projects: string[]}} Choices
 */

const KEPT = "new work";
const KEPT_FIELDS = ["machine", "project", "directory", "template", "kind", "epic", "prompt"];

const form = /** @type {HTMLFormElement} */ (byId("new-work"));
const fields = /** @type {HTMLFieldSetElement} */ (form.firstElementChild);
const startButton = /** @type {HTMLButtonElement} */ (form.querySelector("button"));
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
const values = () => kept(KEPT, /** @type {Record<string, string>} */ ({}));
const isEpic = () => ["run", "epic"].includes(field("kind").value);

/** @type {Tile[]} */
let tiles = [];
/**
 * The terminals whose draft is sent as soon as their agent is ready. Its files had to go first.
 * @type {Set<string>}
 */
const awaited = new Set();

/**
 * @param {string} name
 * @param {string[][]} options Each value, with its words.
 * @param {string} [preferred]
 */
function fill(name, options, preferred) {
  field(name).replaceChildren(...options.map(([value, words]) => make("option", { value }, words)));
  field(name).value = [values()[name], preferred].find((own) => options.some(([value]) => value === own)) ?? options[0][0];
}

/**
 * @param {string[]} machines
 * @param {string} chosen
 */
function offerMachines(machines, chosen) {
  const all = [...new Set(["local", ...machines])];
  fill("machine", all.map((own) => [own, own === "local" ? "This machine" : own]));
  field("machine").value = chosen;
  byId("machine-field").hidden = all.length === 1;
}

function layOut() {
  byId("directory-field").hidden = !(field("directory").required = !field("project").value);
  byId("title-field").hidden = !(field("epic").required = isEpic());
  byId("files-field").hidden = isEpic();
}

/**
 * Nothing can be started until the choices are those of this machine.
 * @param {string} machine
 */
async function loadChoices(machine) {
  byId("start-problem").textContent = "";
  startButton.disabled = true;
  const known = [...field("machine").querySelectorAll("option")].map(({ value }) => value);
  offerMachines([...known, machine], machine);
  try {
    /** @type {Choices} */
    const { other_machines, templates, projects } = await ask("choices", { machine });
    if (field("machine").value !== machine) return;
    const there = tiles.filter((tile) => tile.endpoint === machine && !tile.directory.includes("/worktrees/"));
    const directories = [...new Set([...projects, ...there.map((tile) => tile.directory)])];
    const described = directories.map((path) => [path, `${path.split("/").pop()} · ${path}`]).sort((one, other) => inOrder(one[1], other[1]));
    offerMachines(other_machines, machine);
    fill("project", [...described, ["", "Another directory…"]], projects[0]);
    fill("template", templates.map(({ name, description }) => [name, description || name]), there.find((tile) => tile.agent)?.agent?.name ?? "claude-code");
    startButton.disabled = false;
  } catch (error) {
    if (field("machine").value !== machine) return;
    byId("start-problem").textContent = `The projects of ${machine === "local" ? "this machine" : machine} cannot be listed: ${causeOf(error)}.`;
  }
  layOut();
}

/**
 * @param {Promise<Report | undefined>} ended
 * @param {File[]} files
 */
async function follow(ended, files) {
  fields.disabled = true;
  const report = await ended;
  fields.disabled = false;
  if (!report) return;
  const { prompt: text = "", hasFiles } = values();
  for (const name of ["prompt", "epic", "files"]) field(name).value = "";
  keep(KEPT, { ...values(), prompt: "", epic: "" });
  const { opened } = report;
  // A remark says that the agent has not got the prompt.
  if (opened && (report.remark || hasFiles)) setDraft(opened, { text, files: [] });
  if (hasFiles && files.length === 0) notice("Your task's files were lost when the page was loaded again. Attach them once more, and send its prompt.");
  if (opened) sessionStorage.setItem("opening", opened);
  if (route().isNew) showInPlace(opened ? hashOf(opened, values().template === "shell" ? "terminal" : "conversation") : "#");
  if (opened && files.length > 0 && (await attachAll(opened, files))) {
    awaited.add(opened);
    followPool(tiles);
  }
}

/** @param {SubmitEvent} event */
function submit(event) {
  event.preventDefault();
  const [kind, template, text] = ["kind", "template", "prompt"].map((name) => field(name).value);
  const files = isEpic() ? [] : [...(field("files").files ?? [])];
  const problem = problemWith(files);
  byId("start-problem").textContent = problem ? `${problem}.` : "";
  if (problem) return;
  const directory = field("project").value || field("directory").value.trim();
  keep(KEPT, { ...values(), hasFiles: files.length > 0 ? "yes" : "" });
  const work = isEpic()
    ? { kind: "epic", directory, template: kind === "run" ? template : null, title: field("epic").value, body: text }
    : { kind: "session", directory, template, prompt: files.length === 0 && text.trim() ? text : null, in_worktree: kind === "worktree" };
  follow(act(isEpic() ? "Your new epic" : "Your new task", { lasting_target: field("machine").value || "local" }, { do: "start", work }), files);
}

/** @param {Tile[]} all */
export function followPool(all) {
  tiles = all;
  const isReady = (/** @type {Tile} */ tile) => tile.agent?.status === "idle" && awaited.delete(tile.lasting_target);
  all.filter(isReady).forEach((tile) => sendDraft(tile, draftOf(tile.lasting_target)));
}

export function openStart() {
  for (const name of ["directory", "kind", "epic", "prompt"]) field(name).value = values()[name] ?? field(name).value;
  loadChoices(values().machine ?? "local");
}

/** Takes up the start that an earlier page had not heard back about. */
export const resumeStart = () => ordersUnderWay(({ action }) => action.do === "start").forEach(({ ended }) => follow(ended, []));

form.onsubmit = submit;
form.addEventListener("input", ({ target }) => {
  const { name, value } = /** @type {HTMLInputElement} */ (target);
  if (KEPT_FIELDS.includes(name)) keep(KEPT, { ...values(), [name]: value });
  if (name === "machine") loadChoices(value);
  layOut();
});
