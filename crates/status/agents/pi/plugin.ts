// Passes the events of Pi, or of a fork, on to ttypool. Outside a pool terminal it does nothing.
import { spawn } from "node:child_process";

interface Context {
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
}

interface PiEvent {
  toolCallId?: string;
  toolName?: string;
  args?: unknown;
  messages?: { stopReason?: string; errorMessage?: string }[];
}

interface Pi {
  on(name: string, handler: (event: PiEvent, context: Context) => Promise<void>): void;
}

const PASSED_ON = [
  "session_start",
  "agent_start",
  "ui_prompt_start",
  "ui_prompt_end",
  "tool_approval_requested",
  "tool_approval_resolved",
  "agent_end",
  "agent_settled",
  "session_shutdown",
];

/** In order, and never in the agent's way: a failure here only costs one event. */
let sent: Promise<void> = Promise.resolve();

function send(name: string, payload: object): Promise<void> {
  const program = process.env.TTYPOOL_CLI_BIN;
  if (!program) return sent;
  const json = JSON.stringify(payload);
  const deliver = (done: () => void): void => {
    const args = ["ipc", "agent-event", "--adapter={agent}", name];
    const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], timeout: 5000 });
    child.on("error", done).on("close", done);
    child.stdin.on("error", done).end(json);
  };
  sent = sent.then(() => new Promise<void>(deliver)).catch(() => undefined);
  return sent;
}

export default function ttypool(pi: Pi): void {
  const calls = new Map<string | undefined, PiEvent>();
  pi.on("tool_execution_start", async (call) => void calls.set(call.toolCallId, call));
  pi.on("tool_execution_end", async (call) => void calls.delete(call.toolCallId));
  /** Pi's dialogs name no call, so one is taken to be meant only if no other is under way. */
  const callOf = ({ toolCallId }: PiEvent): PiEvent | undefined =>
    toolCallId === undefined && calls.size === 1 ? [...calls.values()][0] : calls.get(toolCallId);

  for (const name of PASSED_ON) {
    pi.on(name, ({ messages, ...event }, { sessionManager }) => {
      if (name === "agent_start") calls.clear();
      const _ctx = {
        sessionId: sessionManager.getSessionId(),
        sessionFile: sessionManager.getSessionFile(),
      };
      // All the messages might be over the limit for an event.
      const { stopReason, errorMessage } = messages?.at(-1) ?? {};
      return send(name, { ...event, stopReason, errorMessage, _call: callOf(event), _ctx });
    });
  }
}
