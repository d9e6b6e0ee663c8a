// Finding one's way in a terminal, and typing into it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, open, pair, run, session, shows, start } from "./support.js";

/** Waits until the first element that fits is within the terminal's view. */
const isInView = (page, selector) =>
  page.waitForFunction((selector) => {
    const [own, view] = [selector, "#scroller"].map((one) => document.querySelector(one)?.getBoundingClientRect());
    return own && own.top >= view.top && own.bottom <= view.bottom && own.left >= view.left && own.left < view.right;
  }, selector);

test("an error 50,000 lines back is found by its text, its number and its command", async () => {
  session("open", ".", "--name", "build", "--", "bash", "--norc");
  for (const line of ["echo 'Error (a.c)'; false", "seq 50000"]) session("send", "build", line, "--wait");
  const page = await pair();
  await open(page, "build");
  await button(page, "Find").tap();
  const find = async (text, label = "Find older") => {
    if (text) await page.locator("#wanted").fill(text);
    await button(page, label).tap();
  };
  await find("error (a");
  await shows(page, ".found", /^Error/);
  await isInView(page, ".found");
  await find();
  await shows(page, ".found", "echo 'Error");
  await find();
  await shows(page, "#found", "Nothing older");
  await find(":25003");
  await shows(page, ".found", /^25000$/);
  await isInView(page, ".found");
  await find("", "Failed");
  await button(page, "echo 'Error (a.c)'; false (exited 1)").tap();
  await shows(page, ".found", /^Error/);
  await button(page, "Back to live").tap();
  await shows(page, "#screen", "50000");
});

test("the view follows the cursor in vim", async () => {
  start("editor", "seq -f '%0110g' 100 > wide; exec vim -u NONE -N -n wide");
  const page = await pair([], { viewport: { width: 360, height: 420 }, hasTouch: true, isMobile: true });
  await open(page, "editor");
  await shows(page, "#screen", "0039");
  await button(page, "Keys").tap();
  for (const [keys, row] of [["ggihello", "hello"], ["L$ax", "x"], ["H0iagain", "againhello"]]) {
    await page.keyboard.type(keys);
    await page.locator("#screen > span", { has: page.locator(".cursor"), hasText: row }).waitFor();
    await isInView(page, ".cursor");
    await button(page, "Esc").tap();
  }
});

test("Ctrl and Alt apply to the next key, and there is Shift-Tab", async () => {
  start("t", "stty raw -echo; echo ready; exec cat -v");
  const page = await pair();
  await open(page, "t");
  await shows(page, "#screen", "ready");
  for (const [modifier, letters] of [["Ctrl", "ra"], ["Alt", "bb"]]) {
    await button(page, modifier).tap();
    for (const letter of letters) await page.keyboard.insertText(letter);
  }
  for (const key of ["Ctrl", "Left", "Shift-Tab"]) await button(page, key).tap();
  await shows(page, "#screen", "^Ra^[bb^[[1;5D^[[Z");
});

test("after Backspace over an emoji with a skin tone, the screen shows the text that runs", async () => {
  run("new", "--name", "shell", "--", "env", "LC_ALL=C.UTF-8", "PS1=$ ", "bash", "--norc");
  const page = await pair();
  await open(page, "shell");
  await shows(page, "#screen", "$");
  await button(page, "Keys").tap();
  for (const text of ["echo the ", "👍🏽"]) await page.keyboard.insertText(text);
  await shows(page, "#screen", "👍");
  await page.keyboard.press("Backspace");
  await page.keyboard.type("x\n");
  await shows(page, "#screen", /\nthe ?x\n/);
  assert.match(await page.locator("#screen").innerText(), /^\$ echo the x *\nthe x\n/);
});
