// The page's everyday use.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";
import { askingAgent, button, fromMenu, item, json, logged, open, pair, picture, run, session, shows, start } from "./support.js";

test("pair, answer an approval, prompt, take over, hand back, be revoked", async () => {
  askingAgent("fix-tests");
  run("new", "--name", "build", "--tag", "kind=task", "--", "sh", "-c", "echo 'error: linking failed'; exit 2");
  const page = await pair(["--name", "phone"]);
  await shows(page, ".card", "linking failed");
  await shows(page, ".card:first-child", "needs input · approval");
  await picture(page, "inbox");
  await button(page, "Yes").tap();
  await button(page, "Yes").waitFor({ state: "detached" });
  assert.equal(session("wait", "fix-tests").outcome, "completed");
  await shows(page, ".gist", "re: ask");

  await button(page, "Terminals").tap();
  await picture(page, "list");
  await open(page, "fix-tests");
  await page.getByLabel("Prompt").fill("two\nlines");
  await button(page, "Send").tap();
  await shows(page, ".reply", "re: two");
  assert.deepEqual(logged("fix-tests", "prompt"), ["ask", "two\nlines"]);
  assert.deepEqual([item("fix-tests").cols, item("fix-tests").rows], [120, 40]);

  await fromMenu(page, "Disconnect AI");
  await shows(page, "#heading", "yours");
  assert.equal(session("send", "fix-tests", "x").code, "held");
  await fromMenu(page, "Hand back", "Hand it back");
  await page.locator("#heading", { hasNotText: "yours" }).waitFor();
  session("send", "fix-tests", "ask", "--wait");
  await page.getByLabel("Prompt").fill("not into a dialog");
  await button(page, "Send").tap();
  await shows(page, "#notices", "a question must be answered first");
  assert.equal(await page.getByLabel("Prompt").inputValue(), "not into a dialog");
  await picture(page, "agent");

  run("pair", "revoke", "phone");
  await shows(page, "#lead", "not paired");
});

test("a tap with the link down is shown as not sent, then applied once or refused", async () => {
  askingAgent("a");
  const page = await pair();
  const tapOffline = async () => {
    await button(page, "Yes").waitFor();
    await page.context().setOffline(true);
    await button(page, "Yes").tap();
    await shows(page, "#notices", "not sent yet");
    await shows(page, "#link", "Reconnecting");
  };
  await tapOffline();
  await picture(page, "offline");
  assert.deepEqual(logged("a", "answer"), []);
  await page.context().setOffline(false);
  await shows(page, ".gist", "re: ask");
  assert.equal(logged("a", "answer").length, 1);

  session("send", "a", "ask", "--wait");
  await tapOffline();
  json("session", "answer", "a", "No");
  session("wait", "a");
  const { question } = session("send", "a", "ask", "--wait");
  await page.context().setOffline(false);
  await shows(page, "#notices", "no longer open");
  assert.equal(item("a").agent.question.id, question.id);
  assert.equal(logged("a", "answer").length, 2);
});

test("keys, a line whose answer is lost, and an Android composition each arrive once", async () => {
  start("t", "stty -icanon -isig -echo; echo ready; exec cat -vT");
  const page = await pair();
  await open(page, "t");
  await shows(page, "#screen", "ready");
  await page.route("**/api/act", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.getByLabel("Prompt").fill("once");
  await button(page, "Send").tap();
  for (const key of ["Esc", "Tab", "Up", "Ctrl-C", "Enter", "Keys"]) await button(page, key).tap();

  await page.keyboard.type("test");
  const input = await page.context().newCDPSession(page);
  const end = await page.locator("#keyboard").evaluate((field) => field.value.length);
  await input.send("Input.imeSetComposition", { text: "test", selectionStart: 4, selectionEnd: 4, replacementStart: end - 4, replacementEnd: end });
  await input.send("Input.insertText", { text: "test" });
  await page.keyboard.type(" ");
  for (const text of ["t", "te", "teh"]) await input.send("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length });
  await input.send("Input.insertText", { text: "the." });
  await shows(page, "#screen", "he.");
  assert.equal(run("terminal", "capture", "t"), "ready\nonce\n^[^I^[[A^C\ntest teh^?^?he.\n");
});

test("a touch scrolls into history, which holds still, and back to live", async () => {
  start("log", String.raw`seq -f 'line %g' 1000; printf '\033[1;32mok\033[0m 日本語 \033[44m blue \033[0m\n'; exec cat`);
  const page = await pair();
  await open(page, "log");
  await shows(page, "#history", "line 950");
  await picture(page, "live");
  const input = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => input.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", { x: 200, y: 150 });
  for (let y = 170; y < 600; y += 40) await touch("touchMove", { x: 200, y });
  // A finger that rests before it lifts starts no fling, which the next tap would only stop.
  await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [], timestamp: Date.now() / 1000 + 1 });
  await button(page, "Back to live").waitFor();
  while (!(await page.locator("#history").textContent()).startsWith("line 1line 2")) {
    await page.locator("#scroller").evaluate((scroller) => new Promise((drawn) => requestAnimationFrame(() => drawn(scroller.scrollBy(0, -900)))));
  }
  run("terminal", "send", "log", "fresh", "--enter");
  const lines = await page.locator("#history > div").allTextContents();
  assert.deepEqual(lines.slice(0, 1000), Array.from({ length: 1000 }, (_, index) => `line ${index + 1}`));
  await picture(page, "history");
  await button(page, "Back to live").tap();
  await shows(page, "#screen", "fresh");
});

test("names and output stay text, a desktop types, and a watcher has no controls", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  start(markup, `echo '${markup}'; exec sed 's/^/got /'`);
  askingAgent("a");
  const desktop = await pair([], { viewport: { width: 1280, height: 760 }, colorScheme: "dark" });
  await open(desktop, markup);
  await shows(desktop, "#screen", markup);
  await desktop.locator("#scroller").click();
  await desktop.keyboard.type("hi\n");
  await shows(desktop, "#screen", "got hi");
  assert.equal(await desktop.locator("img").count(), 0);
  await desktop.getByRole("button", { name: "Inbox" }).click();
  await picture(desktop, "desktop");

  const watcher = await pair(["--read-only", "--terminal", "a"]);
  await shows(watcher, ".card", "approval");
  assert.equal(await button(watcher, "Yes").count(), 0);
  await open(watcher, /^a/, "Terminal");
  await shows(watcher, "#screen", "1. Yes");
  assert.equal(await watcher.locator(".entry").count(), 1);
  assert.equal(await watcher.locator("#compose, #more, #new").locator("visible=true").count(), 0);
});

test("the page comes back by itself after the daemon is restarted under it", async () => {
  start("t", "exec cat");
  const page = await pair();
  await open(page, "t");
  run("config", "set", "remote.listen", new URL(page.url()).host);
  run("daemon", "stop");
  await shows(page, "#link", "Reconnecting");
  run("terminal", "send", "t", "while away", "--enter");
  await shows(page, "#screen", "while away");
  await page.locator("#link").waitFor({ state: "hidden" });
});

test("an epic that was given up with no terminal is shown and dismissed", async () => {
  execSync("git init -q shop && git -C shop -c user.name=Pat -c user.email=pat@example.org commit -q --allow-empty -m Begin");
  run("config", "set", "worktree.setup", "echo no room; exit 1");
  const page = await pair();
  const id = run("epic", "create", "Cart", "--project", "shop").trim();
  run("epic", "run", "--project", "shop");
  await shows(page, ".card", `epic:${id}`);
  await shows(page, ".gist", "no room");
  await button(page, "Dismiss").tap();
  await shows(page, ".empty", "Nothing needs you");
});
