// Passes OpenCode's events on to ttypool. Outside a pool terminal it does nothing.
import { spawn } from "node:child_process";

interface BusEvent {
  type: string;
  properties: object;
}

const PASSED_ON = /^(session\.(created|status|error)|permission\.|question\.|todo\.updated)/;

/** In order, and never in the agent's way: a failure here only costs one event. */
let sent: Promise<void> = Promise.resolve();

function send(name: string, payload: object): Promise<void> {
  const program = process.env.TTYPOOL_CLI_BIN;
  if (!program) return sent;
  const json = JSON.stringify(payload);
  const deliver = (done: () => void): void => {
    const args = ["ipc", "agent-event", "--adapter=opencode", name];
    const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], timeout: 5000 });
    child.on("error", done).on("close", done);
    child.stdin.on("error", done).end(json);
  };
  sent = sent.then(() => new Promise<void>(deliver)).catch(() => undefined);
  return sent;
}

export const Ttypool = async () => ({
  event: async ({ event }: { event: BusEvent }): Promise<void> => {
    if (PASSED_ON.test(event.type)) void send(event.type, event.properties);
  },
});
