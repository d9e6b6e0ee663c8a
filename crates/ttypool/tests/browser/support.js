// What the tests of the page share: a pool, and Chromium as a phone that is paired with it.
// tests/remote/page.rs runs each of their files inside a pool of its own.

import assert from "node:assert/strict";
import { execFileSync, execSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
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
export const session = (...words) => json("session", ...words, "--timeout", "60");
export const logged = (name, key) =>
  readFileSync(`${name}.log`, "utf8").trim().split("\n").map(JSON.parse).filter((entry) => key in entry).map((entry) => entry[key]);

run("config", "set", "remote.listen", "127.0.0.1:0");
const browser = await chromium.launch({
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

export async function pair(flags = [], device = devices["Pixel 7"]) {
  const page = await (await browser.newContext({ ...device, ignoreHTTPSErrors: true })).newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && complaints.push(message.text()));
  await page.goto(pairingLink(flags));
  await picture(page, "pair");
  await button(page, "Pair").click();
  await page.locator("#push").waitFor();
  return page;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true }).locator("visible=true");
export const shows = (page, where, hasText) => page.locator(where, { hasText }).first().waitFor();
export const picture = (page, name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });

export async function open(page, name) {
  await button(page, "Terminals").click();
  await page.locator(".entry", { hasText: name }).click();
}

export const agent = (name) => session("open", ".", "--name", name, "--template", "claude-code");

export function askingAgent(name) {
  agent(name);
  assert.equal(session("send", name, "ask", "--wait").result, "question");
}

/** Has the fake agent ask leave to use a tool. */
export function request(name, tool_name, tool_input) {
  writeFileSync(`${name}.request`, JSON.stringify({ tool_name, tool_input }));
  assert.equal(session("send", name, "request", "--wait").result, "question");
}

export function remove(name) {
  run("kill", name);
  run("rm", name);
}
