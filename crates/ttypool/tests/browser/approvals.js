// A tap goes to the question or the result that was on show, and all of that is on show.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { agent, askingAgent, button, item, json, logged, numbered, open, pair, pairingLink, picture, remove, request, run, session, shows, start } from "./support.js";

const card = (page, name) => page.locator(".card", { has: page.locator(".name", { hasText: new RegExp(`^${name}$`) }) });
const edit = (new_string) => ({ file_path: "cart.py", old_string: "total = 0", new_string });
const report = (file) => `ttypool ipc agent-event < ${file}; exec cat`;

test("a second tap does not land on the card that would slide under it", async () => {
  ["a", "b"].forEach(askingAgent);
  const page = await pair([], { viewport: { width: 412, height: 400 }, hasTouch: true, isMobile: true });
  await button(card(page, "a"), "Yes").waitFor();
  await button(card(page, "b"), "Yes").tap({ trial: true });
  await page.locator("#inbox").evaluate((inbox) => inbox.scrollTo(0, inbox.scrollHeight));
  const place = await button(card(page, "b"), "Yes").boundingBox();
  const underFinger = () => page.evaluate(([x, y]) => document.elementFromPoint(x, y).closest(".card")?.querySelector(".name").textContent, [place.x + 9, place.y + 9]);
  const input = await page.context().newCDPSession(page);
  await page.touchscreen.tap(place.x + 9, place.y + 9);
  // The finger is down again before the answer has had its effect, and stays down until it has.
  await input.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: place.x + 9, y: place.y + 9 }] });
  session("wait", "b");
  await page.waitForFunction(() => document.querySelector(".body:disabled") || document.querySelectorAll(".choices").length < 2);
  assert.equal(await underFinger(), "b");
  await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await page.touchscreen.tap(place.x + 9, place.y + 9);
  await shows(page, ".gist", "re: ask");
  assert.deepEqual([logged("a", "answer"), logged("b", "answer")], [[], ["1. Yes"]]);
});

test("a late Yes or Dismiss never reaches a later terminal or result", async () => {
  askingAgent("a");
  const page = await pair();
  const tapOffline = async (label) => {
    await button(page, label).waitFor();
    await page.context().setOffline(true);
    await button(page, label).tap();
    await shows(page, "#notices", "not sent yet");
  };
  await tapOffline("Yes");
  remove("a");
  askingAgent("a");
  await page.context().setOffline(false);
  await shows(page, "#notices", "was refused: that terminal has been removed");
  assert.deepEqual(logged("a", "answer"), []);
  await button(page, "OK").tap();

  json("session", "answer", "a", "No");
  session("wait", "a");
  await shows(page, ".gist", "re: ask");
  await tapOffline("Dismiss");
  session("send", "a", "another", "--wait");
  await page.context().setOffline(false);
  await shows(page, "#notices", "has a newer question or result");
  await shows(page, ".gist", "re: another");
  assert.equal(json("inbox").items.length, 1);
});

test("a card and a draft do not pass to a later terminal of the same name", async () => {
  agent("a");
  request("a", "Edit", edit("total = 1"));
  const page = await pair();
  await shows(page, ".gist", "+total = 1");
  await page.locator(".card a").tap();
  await page.getByLabel("Prompt").fill("for the first");
  await page.context().setOffline(true);
  remove("a");
  agent("a");
  request("a", "Edit", edit("total = 2"));
  await page.context().setOffline(false);
  await shows(page, "#gone", /has been removed.*for the first/s);
  await button(page, "Back").tap();
  await shows(page, ".card .gist", "+total = 2");
  assert.equal(await page.getByText("total = 1").count(), 0);
  await page.locator(".card a").tap();
  await shows(page, "#asked", "+total = 2");
  assert.equal(await page.getByLabel("Prompt").inputValue(), "");
});

test("a card starts with the exact request, and its buttons follow the end of it", async () => {
  const command = ["set -e", "rm -rf ./precious", "cat <<END", ...numbered(36, (n) => `    indented ${n}`), "END"].join("\n");
  const lines = numbered(60, (n) => `    step(${n})`);
  ["command", "edit", "seventh"].forEach(agent);
  request("command", "Bash", { command });
  request("edit", "Edit", edit(lines.join("\n")));
  numbered(6, (n) => session("send", "seventh", `turn ${n}`, "--wait"));
  session("send", "seventh", "choose", "--wait");
  const text = `Deploy these?\n${numbered(300, (n) => `  service-${n}`).join("\n")}`;
  writeFileSync("event", JSON.stringify({ version: 1, event: "agent.needs-input", state: { interaction: { kind: "approval", text } } }));
  start("script", report("event"));

  const page = await pair();
  const shown = (name) => card(page, name).locator(".gist").first().textContent();
  assert.equal(await shown("command"), `Do you want to proceed?\nBash\n${command}\n`);
  assert.ok((await shown("edit")).endsWith(`-total = 0\n+${lines.join("\n+")}\n`));
  assert.equal(await shown("seventh"), "Which colour?\n");
  assert.equal(await shown("script"), `${text}\n`);
  const hidden = await page.locator(".card .gist").evaluateAll((all) => all.filter((gist) => gist.scrollHeight > gist.clientHeight || gist.scrollWidth > gist.clientWidth).length);
  assert.equal(hidden, 0);
  await picture(page, "request");
  await card(page, "edit").locator("a").tap();
  await shows(page, "#asked", "step(60)");
  await page.setViewportSize({ width: 320, height: 568 });
  await picture(page, "request-small");
});

test("own words reach the model", async () => {
  agent("a");
  session("send", "a", "choose", "--wait");
  const page = await pair();
  await page.getByLabel("Your answer").fill("teal");
  await picture(page, "own-words");
  await button(page, "Answer").tap();
  await shows(page, ".gist", "re: choose");
  assert.deepEqual(logged("a", "answer"), ["2. teal"]);
});

test("a failure is red and gives its reason, and background work is no finish", async () => {
  for (const [name, prompt] of [["broken", "error"], ["limited", "fail"]]) {
    agent(name);
    session("send", name, prompt, "--wait");
  }
  agent("patient");
  session("send", "patient", "serve");
  const page = await pair();
  assert.equal(await card(page, "broken").locator(".bad").textContent(), "failed");
  assert.equal(await card(page, "broken").locator(".gist").first().textContent(), "API Error: 500\n");
  assert.equal(await card(page, "limited").locator(".bad").textContent(), "rate-limited");
  await shows(page, ".failure", "429");
  await picture(page, "failures");
  await button(page, "Terminals").tap();
  await shows(page, ".entry", "waiting · 1 in background · serve");
  assert.equal(await page.locator(".good").count(), 0);
  await picture(page, "failures-list");
});

test("sixty cards are all drawn", async () => {
  numbered(60, (n) => run("new", "--name", `t${n}`, "--tag", "kind=task", "--", "false"));
  const page = await pair();
  await shows(page, "#count", "60");
  await card(page, "t60").scrollIntoViewIfNeeded();
  await card(page, "t60").locator(".gist").first().waitFor({ state: "attached" });
  assert.equal(await page.locator(".card").count(), 60);
});

test("a password is masked, and is kept nowhere", async () => {
  run("new", "--name", "shell", "--", "bash", "--norc");
  const page = await pair();
  await open(page, "shell");
  await page.getByLabel("Prompt").fill(`read -s -p 'Secret: ' word; echo "got \${#word}"`);
  await button(page, "Send").tap();
  await page.locator("input[type=password]").fill("hunter2");
  await picture(page, "password");
  await button(page, "Send").tap();
  await shows(page, "#screen", "got 7");
  await page.getByLabel("Prompt").waitFor();
  assert.deepEqual(await page.locator("#prompt, #secret").evaluateAll((boxes) => boxes.map((box) => box.value)), ["", ""]);
  assert.equal(item("shell").agent, null);
});

test("a browser that is paired again has one credential, and a shared name revokes nobody", async () => {
  run("pair", "revoke", "--all");
  const [page] = [await pair(), await pair()];
  const [old] = await page.context().cookies();
  await page.goto(pairingLink());
  await button(page, "Pair").click();
  await page.locator("#push").waitFor();
  const refused = json("pair", "revoke", "Android");
  const ids = json("pair", "list").items.map((device) => device.id);
  assert.equal(ids.length, 2);
  assert.ok(ids.every((id) => refused.message.includes(id)), refused.message);
  await page.context().addCookies([old]);
  assert.equal((await page.reload()).status(), 401);
});
