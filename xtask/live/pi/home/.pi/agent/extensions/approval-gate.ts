// Pi has no approval dialog of its own, so this asks before each shell command and edit.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("tool_call", async (event, context) => {
    if (!["bash", "edit"].includes(event.toolName)) return undefined;
    const allowed = await (event.toolName === "bash"
      ? context.ui.confirm("Run this command?", String(event.input.command))
      : context.ui.confirm("Edit this file?", String(event.input.path)));
    return allowed ? undefined : { block: true, reason: "The user refused the command." };
  });
}
