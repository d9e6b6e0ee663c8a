// What the tests of the page share: a pool, and Chromium as a phone that is paired with it.
// tests/remote/page.rs runs each of their files inside a pool of its own.

import assert from "node:assert/strict";
import { execFileSync, execSync, spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { after, afterEach } from "node:test";
import { chromium, devices } from "playwright-core";

export const run = (...words) => execFileSync("ttypool", words, { encoding: "utf8", stdio: "pipe" });
export const json = (...words) => JSON.parse(spawnSync("ttypool", ["--json", ...words], { encoding: "utf8" }).stdout);
// Only the person may pair, so `script` gives the command a terminal for its input.
export const pairingLink = (flags = []) => {
  execFileSync("script", ["-qec", `ttypool --json pair create ${flags.join(" ")} > pairing.json`, "/dev/null"]);
  return JSON.parse(readFileSync("pairing.json", "utf8")).url;
};
export const item = (name) => json("terminal", "show", name).item;
export const start = (name, script) => run("new", "--name", name, "--", "sh", "-c", script);
export const session = (verb, ...words) => json("session", verb, "--timeout", "60", ...words);
export const logged = (name, key) =>
  readFileSync(`${name}.log`, "utf8").trim().split("\n").map(JSON.parse).filter((entry) => key in entry).map((entry) => entry[key]);

run("config", "set", "remote.listen", "127.0.0.1:0");
export const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--no-proxy-server"],
});
after(() => browser.close());

const complaints = [];
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  spawnSync("ttypool", ["kill", "--state", "running"]);
  run("history", "prune", "--older-than", "0");
  execSync("rm -f *.log");
  assert.deepEqual(complaints.splice(0), []);
});

export const PHONE = devices["Pixel 7"];

export async function pair(flags = [], device = PHONE) {
  const page = await (await browser.newContext({ ignoreHTTPSErrors: true, ...device })).newPage();
  page.setDefaultTimeout(Number(process.env.PATIENCE ?? 60_000));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && complaints.push(message.text()));
  await page.goto(pairingLink(flags));
  await picture(page, "pair");
  await button(page, "Pair").click();
  await page.locator("#push").waitFor();
  return page;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true }).locator("visible=true");
export const shows = (page, where, hasText) =>
  page.locator(where, { hasText }).first().waitFor().catch(async (cause) => {
    const text = JSON.stringify(await page.locator("body").innerText());
    throw new Error(`${where} does not show ${hasText}; the page has ${text.slice(0, 2000)}`, { cause });
  });
export const picture = (page, name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });

export async function open(page, name, tab) {
  await button(page, "Terminals").click();
  await page.locator(".entry", { hasText: name }).click();
  if (tab) await button(page, tab).click();
}

export async function fromMenu(page, ...labels) {
  await button(page, "More").click();
  for (const label of labels) await button(page.locator("#sheet"), label).click();
}

export const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1));

export const agent = (name) => session("open", ".", "--name", name, "--template", "claude-code");

/** Gives the fake agent a prompt that makes it act on some data. */
export function prompt(name, verb, data) {
  writeFileSync(`${name}.request`, JSON.stringify(data));
  return session("send", name, verb, "--wait");
}

export const repository = (name) =>
  execSync(`rm -rf ${name}; git init -qb main ${name}; cd ${name}; git config user.name Pat; git config user.email pat@example.org
    echo '*.log' > .gitignore; seq 9 > list; git add -A; git commit -qm Begin`);

/** Has `claude` run each prompt as a command in its directory, whoever starts it. */
export function scriptAgents() {
  writeFileSync("turn.sh", 'eval "$PROMPT" >/dev/null 2>&1');
  appendFileSync(`${process.env.TTYPOOL_HOME}/config.toml`, `\n[templates.scripted]\ncommand = ["claude", "--script", "${process.cwd()}/turn.sh"]\n`);
  writeFileSync(".profile", `export PATH='${process.env.PATH}'`);
}

export function askingAgent(name) {
  agent(name);
  assert.equal(session("send", name, "ask", "--wait").result, "question");
}

/** Has the fake agent ask leave to use a tool. */
export const request = (name, tool_name, tool_input) => assert.equal(prompt(name, "request", { tool_name, tool_input }).result, "question");

export function remove(name) {
  run("kill", name);
  run("rm", name);
}
