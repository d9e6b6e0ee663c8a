// What can be done to the open terminal as a whole.

import { act } from "./outbox.js";
import { confirmThen, offer } from "./sheet.js";
import { nameOf } from "./tiles.js";

/**
 * @typedef {import("./tiles.js").Tile} Tile
 * @typedef {import("./sheet.js").SheetChoice} SheetChoice
 */

/**
 * Gives the one step that suits its agent's status, if there is one.
 * @param {Tile} tile
 * @returns {SheetChoice | undefined}
 */
export function nextStep(tile) {
  const step = (/** @type {string} */ label, /** @type {string} */ doing) => ({
    label,
    run: () => act(`${doing} ${nameOf(tile)}`, tile, { do: label.toLowerCase(), moment: tile.moment }),
  });
  if (tile.state !== "running") return tile.can_resume ? step("Resume", "Resuming") : undefined;
  if (tile.asleep) return step("Wake", "Waking");
  return ["running", "needs-input"].includes(tile.agent?.status ?? "") ? step("Interrupt", "Interrupting") : undefined;
}

/** @param {Tile} tile */
export function offerMenu(tile) {
  const name = nameOf(tile);
  const take = { label: "Disconnect AI", run: () => act(`Taking ${name} from the agents`, tile, { do: "release" }) };
  const delegate = () => act(`Handing ${name} back`, tile, { do: "delegate" });
  const handBack = { label: "Hand back", run: () => confirmThen(`Let agents drive ${name} again?`, "Hand it back", delegate) };
  const end = () => act(`Closing ${name}`, tile, { do: "close", moment: tile.moment });
  const close = { label: "Close", run: () => confirmThen(`End the program in ${name}? Its history is kept.`, "End it", end) };
  const choices = [nextStep(tile) ?? [], tile.state === "running" ? [tile.control === "user" ? handBack : take, close] : []];
  offer(name, choices.flat());
}
