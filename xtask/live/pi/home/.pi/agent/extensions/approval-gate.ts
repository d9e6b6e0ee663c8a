// Pi has no approval dialog of its own, so this asks before each shell command.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("tool_call", async (event, context) => {
    if (event.toolName !== "bash") return undefined;
    const allowed = await context.ui.confirm("Run this command?", String(event.input.command));
    return allowed ? undefined : { block: true, reason: "The user refused the command." };
  });
}
