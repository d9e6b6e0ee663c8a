// The person's part of the scenario `phone`, in any browser that speaks WebDriver.
// Its arguments are the browser's driver and the agent's program.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const [program, agent] = process.argv.slice(2);
const driver = basename(program);
const CAPABILITIES = {
  chromedriver: { "goog:chromeOptions": { args: ["--headless", "--no-sandbox", "--disable-gpu"], mobileEmulation: { deviceMetrics: { width: 360, height: 740 } } } },
  geckodriver: { "moz:firefoxOptions": { args: ["-headless", "--width=500", "--height=800"] } },
  WebKitWebDriver: {},
};

async function until(what, attempt) {
  for (const deadline = Date.now() + 60_000; ; await sleep(100)) {
    const result = await attempt().catch((error) => error);
    if (result && !(result instanceof Error)) return result;
    if (Date.now() > deadline) throw new Error(`waited in vain for ${what}`, { cause: result });
  }
}

// The browser reaches the pool through this, which can be cut.
execFileSync("script", ["-qec", "ttypool --json pair create > ~/pairing.json", "/dev/null"]);
const link = new URL(JSON.parse(readFileSync(`${process.env.HOME}/pairing.json`, "utf8")).url);
const [poolPort, sockets] = [link.port, new Set()];
let isCut = false;
const relay = createServer((near) => {
  if (isCut) return near.destroy();
  const far = connect(poolPort, "127.0.0.1");
  for (const socket of [near, far]) sockets.add(socket.on("error", () => {}).on("close", () => [near, far].forEach((own) => own.destroy())));
  near.pipe(far).pipe(near);
}).listen(0, "127.0.0.1");
await once(relay, "listening");
link.port = relay.address().port;

const port = 4444 + Object.keys(CAPABILITIES).indexOf(driver) * 10;
const command = [...(driver === "WebKitWebDriver" ? ["xvfb-run", "-a"] : []), program, `--port=${port}`];
const server = spawn(command[0], command.slice(1), { stdio: "ignore", detached: true });

async function call(path, body, method = "POST") {
  const response = await fetch(`http://127.0.0.1:${port}/${path}`, { method, headers: { "content-type": "application/json" }, body: body && JSON.stringify(body) });
  const { value } = await response.json();
  if (!response.ok) throw new Error(value.message);
  return value;
}

let session;
const browser = (path, body, method) => call(`session/${session}/${path}`, body, method);
const evaluate = (script, ...args) => browser("execute/sync", { script, args });
/** Finds the last element that is on show, takes a tap, and has a text which matches. */
const find = (selector, pattern = "") =>
  evaluate(
    `return [...document.querySelectorAll(arguments[0])].findLast((own) =>
      own.getClientRects().length > 0 && !own.matches(":disabled") && !own.closest(".settling") && new RegExp(arguments[1]).test(own.textContent))`,
    selector,
    pattern,
  );
const shows = (selector, pattern) => until(`${selector} ${pattern}`, () => find(selector, pattern));
const useOn = async (element, action, body) => element && (await browser(`element/${Object.values(element)[0]}/${action}`, body)) !== undefined;
const tap = (pattern, selector = "button, a") => until(`a tap on ${pattern}`, async () => useOn(await find(selector, pattern), "click", {}));
const write = (selector, text) => until(selector, async () => useOn(await find(selector), "value", { text }));
const choose = (name, value) =>
  until(name, () => evaluate(`const own = document.getElementsByName(arguments[0])[0]; own.value = arguments[1];
    own.dispatchEvent(new Event("input", { bubbles: true })); return own.value === arguments[1]`, name, value));

/** Does something with the link cut, and mends the link once the page has said that it is not sent. */
async function whileCut(work, afterwards = () => {}) {
  isCut = true;
  sockets.forEach((socket) => socket.destroy());
  await work();
  await shows("#notices", "not sent yet");
  await afterwards();
  isCut = false;
}

/** Firefox's driver would reload past the service worker, as a person seldom does. */
async function reload() {
  await evaluate("window.isOld = true; setTimeout(() => location.reload())");
  await until("the reload", () => evaluate("return !window.isOld"));
  await shows("#notices", "not sent yet");
}

/** Answers whatever the agent asks at its start, until it asks leave for `command`. */
async function approve(command, tapYes) {
  await until(`the approval of ${command}`, async () => {
    if (await find("#asked", command)) return true;
    return (await useOn(await find("#asked:not(:has(.answers:disabled)) button", "^(Trust|Yes, (I trust|continue))"), "click", {})) && false;
  });
  await tapYes(() => tap("^Yes(, proceed.*)?$", "#asked button"));
}

async function switchCodexMode(isPlan) {
  await tap("^Terminal$");
  await tap("Tab", '[data-key="Shift-Tab"]');
  await shows("#screen", isPlan ? "Plan mode \\(" : "for Default mode");
  await tap("^Conversation$");
}

try {
  session = (await until("the browser", () => call("session", { capabilities: { alwaysMatch: CAPABILITIES[driver] } }))).sessionId;
  await browser("url", { url: link.href });
  await tap("^Pair$");
  await tap("^New$");
  await choose("template", agent === "claude" ? "claude-code" : agent);
  await write("[name=prompt]", `Greet ${driver}`);
  await tap("^Start$");
  await approve("echo hello", whileCut);
  await shows(".reply strong", "wrote");
  await shows(".tool", "echo hello");
  if (agent === "claude") await shows("#todos", "1 of 2 done.*Write the greeting");

  if (agent === "codex") await switchCodexMode(true);
  await write("#prompt", `Ask ${driver}`);
  const photo = fileURLToPath(new URL("../../crates/gateway/page/icon-192.png", import.meta.url));
  await useOn(await evaluate("return document.getElementById('picker')"), "value", { text: photo });
  await shows("#attached button", "png ✕");
  await tap("^Send$");
  await shows("#asked button", "^BlueA");
  await write("#asked input", `teal for ${driver}`);
  await whileCut(
    () => tap("^Answer$"),
    reload,
  );
  await shows(".reply", "Noted the colour");
  if (agent === "codex") await switchCodexMode(false);

  await tap("^Review$");
  await tap("hello", ".line.added");
  await write(".commenting textarea", `Louder, ${driver}`);
  await tap("^Add comment$");
  await tap("^Send 1 comment$");
  await tap("^Conversation$");
  await approve("echo HELLO", (work) => work());
  await shows(".reply", "louder now");
  await tap("^Review$");
  await shows(".line.added", "HELLO");
  await tap("^Land$");
  await shows("#sheet", "Land 1 file");
  await whileCut(() => tap("^Commit and land$"));
  await shows("#notices", "It has landed on main");
} catch (error) {
  console.error(error, await evaluate("return document.body.innerText").catch(() => ""));
  process.exitCode = 1;
} finally {
  await call(`session/${session}`, undefined, "DELETE").catch(() => {});
  process.kill(-server.pid);
  process.exit();
}
