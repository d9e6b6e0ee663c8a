// Passes Pi's events on to ttypool. Outside a pool terminal it does nothing.
import { spawn } from "node:child_process";

interface Context {
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
}

interface Pi {
  on(name: string, handler: (event: object, context: Context) => Promise<void>): void;
}

const PASSED_ON = [
  "session_start",
  "agent_start",
  "ui_prompt_start",
  "ui_prompt_end",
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
    const args = ["ipc", "agent-event", "--adapter=pi", name];
    const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], timeout: 5000 });
    child.on("error", done).on("close", done);
    child.stdin.on("error", done).end(json);
  };
  sent = sent.then(() => new Promise<void>(deliver)).catch(() => undefined);
  return sent;
}

export default function ttypool(pi: Pi): void {
  for (const name of PASSED_ON) {
    pi.on(name, (event, { sessionManager }) => {
      const _ctx = {
        sessionId: sessionManager.getSessionId(),
        sessionFile: sessionManager.getSessionFile(),
      };
      return send(name, { ...event, _ctx });
    });
  }
}
