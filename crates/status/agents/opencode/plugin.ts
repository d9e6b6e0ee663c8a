// Passes the events of OpenCode, or of a fork of it, on to ttypool. Outside a pool terminal it does nothing.
import { spawn } from "node:child_process";

interface Part {
  type: string;
  synthetic?: boolean;
  time?: { end?: number };
  state?: { status: string };
}

interface BusEvent {
  type: string;
  properties: { part?: Part };
}

const PASSED_ON = /^(session\.(created|status|error)|permission\.|question\.|todo\.updated)/;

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

/** A prompt, a whole message or a tool's result. A part is updated many times before that. */
function isFinished(part: Part | undefined): boolean {
  if (part?.type === "tool") return ["completed", "error"].includes(part.state?.status ?? "");
  return part?.type === "text" && !part.synthetic && (!part.time || part.time.end !== undefined);
}

export const Ttypool = async () => ({
  event: async ({ event }: { event: BusEvent }): Promise<void> => {
    const { type, properties } = event;
    if (PASSED_ON.test(type) || isFinished(properties.part)) void send(type, properties);
  },
});
