// The page as an app: going back, reloading, and finding a terminal.

import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, askingAgent, button, logged, numbered, open, pair, pairingLink, remove, run, shows, start } from "./support.js";

const SMALL = { viewport: { width: 320, height: 568 }, hasTouch: true, isMobile: true };

test("drafts and unsent answers outlive a reload, and each notice names its terminal and option", async () => {
  ["a", "b", "c"].forEach(askingAgent);
  agent("d");
  const page = await pair();
  await open(page, /^d/);
  await page.getByLabel("Prompt").fill("half a thought");
  await button(page, "Back").tap();
  await page.getByRole("button", { name: "Inbox" }).tap();
  await page.route("**/api/act", (route) => route.abort());
  for (const [index, label] of ["Yes", "No", "Yes"].entries()) await button(page.locator(".card").nth(index), label).tap();
  await page.reload();
  for (const words of ["“Yes” to a", "“No” to b", "“Yes” to c"]) await shows(page, "#notices", `Your answer ${words} is not sent yet`);
  assert.equal(await page.locator(".choices button:enabled").count(), 0);
  await page.unrouteAll();
  await page.locator(".card", { hasText: "re: ask" }).nth(2).waitFor();
  assert.deepEqual(["a", "b", "c"].map((name) => logged(name, "answer")), [["1. Yes"], ["2. No"], ["1. Yes"]]);
  await open(page, /^d/);
  assert.equal(await page.getByLabel("Prompt").inputValue(), "half a thought");
});

test("42 terminals are in natural order, are told apart, and keep their place through Back and a reload", async () => {
  const name = (n) => `integration-tests-of-the-payment-service-${n}`;
  numbered(42, (n) => start(name(n), "exec cat"));
  const page = await pair([], SMALL);
  await button(page, "Terminals").tap();
  await page.locator(".entry").nth(39).scrollIntoViewIfNeeded();
  await page.locator(".entry").nth(41).waitFor();
  assert.deepEqual(await page.locator(".entry .name").allTextContents(), numbered(42, name));
  const entry = page.locator(".entry", { hasText: name(30) });
  await entry.scrollIntoViewIfNeeded();
  const place = await entry.boundingBox();
  for (const leave of [() => page.goBack(), () => page.reload().then(() => button(page, "Back").tap())]) {
    await entry.tap();
    const end = page.locator("#heading .name > :last-child", { hasText: "-30" });
    const { x, width } = await end.boundingBox();
    assert.ok(x + width <= (await button(page, "More").boundingBox()).x);
    await leave();
    await entry.waitFor();
    assert.deepEqual(await entry.boundingBox(), place);
  }
  await page.getByLabel("Search").fill("PAYMENT 17");
  assert.deepEqual(await page.locator(".entry .name").allTextContents(), [name(17)]);
  await page.goBack();
  assert.equal(page.url(), "about:blank");
});

test("a terminal that has gone says so, also after a reload", async () => {
  start("t", "exec cat");
  const page = await pair();
  await open(page, "t");
  remove("t");
  await shows(page, "#gone", "has been removed");
  await page.reload();
  await shows(page, "#gone", "has been removed");
  await button(page, "Back").tap();
  await shows(page, ".empty", "no terminals");
});

test("a terminal whose machine is away says so", async () => {
  run("endpoint", "add", "exec", "box", "--", "sh", "-c", 'test ! -e ~/away && echo $$ > ~/carrier && TTYPOOL_HOME=~/far exec "$@"', "sh");
  run("new", "--endpoint", "box", "--name", "far", "--", "cat");
  const page = await pair();
  await open(page, "far");
  start("cut", "touch away; kill $(cat carrier); TTYPOOL_HOME=~/far ttypool daemon stop --kill-terminals");
  await shows(page, "#gone", /box.*does not answer/);
  run("terminal", "wait", "cut");
  run("endpoint", "remove", "box");
});

test("the link that has paired a phone opens the pool on it, and a revoked phone keeps no draft", async () => {
  start("t", "exec cat");
  const page = await pair();
  const link = pairingLink(["--name", "mine"]);
  await page.goto(link);
  await button(page, "Pair").tap();
  await page.locator("#push").waitFor();
  await page.goto(link);
  await open(page, "t");
  await page.getByLabel("Prompt").fill("private");
  run("pair", "revoke", "mine");
  await shows(page, "#lead", "not paired");
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /private/);
});
