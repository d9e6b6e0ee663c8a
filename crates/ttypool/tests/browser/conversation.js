// An agent's conversation, and its forms.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { agent, button, fromMenu, item, logged, numbered, open, pair, prompt, run, session, shows } from "./support.js";

const options = (...labels) => labels.map((label) => ({ label, description: `About ${label}` }));
const TOPPINGS = { question: "Which toppings?", options: options("Ham", "Olives", "Basil"), multiSelect: true };
const SHIP = { question: "Ship it?", options: options("Yes", "No") };

test("replies are Markdown that stays text, tools are folded, and todos and the question are in place", async () => {
  agent("a");
  const tool = (command) => ["PostToolUse", { tool_name: "Bash", tool_input: { command }, tool_response: { stdout: `ran ${command}` } }];
  const task = (task_id, task_subject) => ["TaskCreated", { task_id, task_subject }];
  prompt("a", "hooks", [tool("ls"), tool("make"), task("9", "Build"), task("10", "<b>Test</b>"), ["TaskCompleted", { task_id: "9" }]]);
  const hostile = "<script>alert(1)</script>\n\n<img src=x onerror=alert(1)> ![pixel](https://example.org/p.png) [run](javascript:alert(1))";
  prompt("a", "say", `## Done\n**All** \`ok\`\n\n| a |\n|---|\n| 1 |\n\n${hostile}`);
  const page = await pair();
  await open(page, /^a/);
  await shows(page, ".reply strong", "All");
  await shows(page, ".reply td", "1");
  await shows(page, ".reply", "<script>alert(1)</script>");
  assert.equal(await page.locator("#messages :is(img, script, b), #todos b").count(), 0);
  assert.deepEqual(await page.locator("#messages a").evaluateAll((all) => [...new Set(all.map((link) => link.href))]), ["https://example.org/p.png"]);
  assert.deepEqual(await page.locator("#todos li").allTextContents(), ["☑ Build", "☐ <b>Test</b>"]);
  assert.equal(await page.getByText("ran make").isVisible(), false);
  await page.getByText("Tools · Bash: ls").tap();
  await page.getByText("Bash: make", { exact: true }).tap();
  await page.getByText("ran make").waitFor();

  session("send", "a", "ask", "--wait");
  await button(page.locator("#conversation"), "Yes").tap();
  await shows(page, ".reply", "re: ask");
  assert.deepEqual(await page.locator(".prompt").allTextContents(), ["hooks", "say", "ask"]);
  assert.equal(await page.getByText("ran make").isVisible(), true);
});

test("a reply of 300 lines shows once, and a long conversation has every message", async () => {
  agent("a");
  const turn = (n) => ["PostToolUse", { tool_name: "Bash", tool_input: { command: `step ${n}` } }];
  prompt("a", "hooks", numbered(70, turn));
  session("send", "a", "lines 300", "--wait");
  const page = await pair();
  await open(page, /^a/);
  await shows(page, ".reply", "line 300");
  const times = async (part) => (await page.locator(part).innerText()).match(/line 295/g).length;
  assert.equal(await times("#session"), 1);
  await page.locator("#conversation").evaluate((own) => own.scrollTo(0, 0));
  await shows(page, ".prompt", "hooks");
  assert.deepEqual(await page.locator(".tool .tool summary").allTextContents(), numbered(70, (n) => `Bash: step ${n}`));
  await button(page, "Terminal").tap();
  await shows(page, "#screen", "line 300");
  assert.equal(await times("#session"), 1);
  await button(page, "Find").tap();
  await page.locator("#wanted").fill("line 250");
  await button(page, "Find older").tap();
  await shows(page, ".found", "line 250");
  assert.equal(await times("#session"), 1);
});

test("a form is answered in full, also after a reload, and the model's Yes or No takes own words", async () => {
  agent("a");
  prompt("a", "form", [TOPPINGS, SHIP]);
  const page = await pair();
  await page.getByLabel("Ham").tap();
  await page.getByLabel("Basil").tap();
  await page.getByLabel("Your own words: Which").fill("egg");
  assert.equal(await button(page, "Answer").isDisabled(), true);
  await page.reload();
  await page.getByLabel("About No").tap();
  assert.deepEqual(logged("a", "answer"), []);
  await button(page, "Answer").tap();
  await shows(page, ".gist", "re: form");
  assert.deepEqual(logged("a", "answer"), [["Ham, Basil, egg", "No"]]);

  prompt("a", "form", [SHIP]);
  await shows(page, ".card", "needs input · question");
  await page.getByLabel("Your answer").fill("on Monday");
  await button(page, "Answer").tap();
  await shows(page, ".gist", "re: form");
  assert.deepEqual(logged("a", "answer")[1], ["on Monday"]);
});

test("an answer that the dialog ignores is not shown as taken", async () => {
  run("session", "open", ".", "--name", "a", "--template", "claude-code", "--", "--deaf", "600000");
  session("send", "a", "ask", "--wait");
  const page = await pair();
  await button(page, "Yes").tap();
  await shows(page, ".answering", "on its way");
  await shows(page, "#notices", "Your answer “Yes” to a was refused: the program has not taken it");
  assert.equal(await page.getByText("has taken your answer").count(), 0);
});

test("a photo goes with a prompt, and a file past the limit is refused", async () => {
  agent("a");
  const page = await pair();
  await open(page, /^a/);
  await page.locator("#picker").setInputFiles({ name: "my photo.png", mimeType: "image/png", buffer: Buffer.from("pixels") });
  await button(page, "Remove my photo.png").waitFor();
  await page.getByLabel("Prompt").fill("look");
  await page.reload();
  await button(page, "Send").tap();
  await shows(page, ".reply", "re: look");
  const [text, path] = logged("a", "prompt")[0].split("\n");
  assert.deepEqual([text, readFileSync(path, "utf8")], ["look", "pixels"]);

  const status = await page.evaluate(async () => {
    const body = new File([new Uint8Array(20 * 2 ** 20 + 1)], "film.mov");
    const transfer = new DataTransfer();
    transfer.items.add(body);
    Object.assign(document.getElementById("picker"), { files: transfer.files }).dispatchEvent(new Event("change"));
    // The server hangs up on it, perhaps before the browser has read why.
    return fetch("/api/upload?target=a&name=film", { method: "POST", body }).then(({ status }) => status, () => 413);
  });
  assert.equal(status, 413);
  await shows(page, "#notices", "film.mov is larger than 20 MiB");
});

test("an agent is interrupted, woken and closed, and a late interrupt stops no later turn", async () => {
  agent("a");
  session("send", "a", "work");
  const page = await pair();
  await open(page, /^a/);
  await button(page, "Interrupt").waitFor();
  await page.context().setOffline(true);
  await button(page, "Interrupt").tap();
  run("session", "interrupt", "a");
  session("send", "a", "work");
  await page.context().setOffline(false);
  await shows(page, "#notices", "its status has changed since you looked");
  assert.equal(item("a").agent.status, "running");
  await button(page, "Interrupt").tap();
  assert.equal(session("wait", "a").outcome, "interrupted");

  session("send", "a", "one", "--wait");
  run("session", "sleep", "a");
  await button(page, "Wake").tap();
  await page.locator("#heading", { hasNotText: "asleep" }).waitFor();
  await button(page, "Wake").waitFor({ state: "detached" });
  session("send", "a", "two", "--wait");
  await shows(page, ".reply", "re: two");
  await shows(page, "#heading", /idle|finished/);
  await fromMenu(page, "Close", "End it");
  await button(page, "Resume").waitFor();
  assert.equal(item("a").state, "exited");
});
