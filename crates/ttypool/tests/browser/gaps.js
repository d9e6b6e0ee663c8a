// Nothing runs late in silence, and no line is skipped in silence.

import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, askingAgent, button, item, logged, open, pair, picture, run, session, shows, start } from "./support.js";

/**
 * Holds back the page's actions as a stalled link does. The returned function delivers them all,
 * also those that the page has given up on, and then lets the link work again.
 */
async function stall(page) {
  const held = [];
  const cookie = (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
  const headers = { cookie, origin: new URL(page.url()).origin };
  let recover;
  const recovered = new Promise((resolve) => (recover = resolve));
  await page.route(/api\/(act|stop)/, async (route) => {
    if (route.request().url().endsWith("act")) held.push([route.request().url(), route.request().postData()]);
    await recovered;
    await route.continue().catch(() => {});
  });
  return async ({ afterExpiry }) => {
    const expiries = held.map(([, body]) => Date.parse(JSON.parse(body).expires_at ?? 0));
    if (afterExpiry) await page.waitForFunction((at) => Date.now() > at, Math.max(...expiries));
    for (const [url, data] of held.splice(0)) await page.request.post(url, { headers, data });
    recover();
  };
}

test("an answer or a prompt that was stopped in a stalled link never runs", async () => {
  askingAgent("a");
  agent("b");
  const page = await pair();
  let recover = await stall(page);
  await button(page, "Yes").tap();
  await button(page, "Stop").tap();
  await shows(page, "#notices", "Finding out whether");
  const [notices, views] = await Promise.all(["#notices", "#views"].map((part) => page.locator(part).boundingBox()));
  assert.ok(notices.y + notices.height <= views.y, "a notice must hide nothing");
  await picture(page, "stopped");
  await recover({ afterExpiry: true });
  await shows(page, "#notices", "Your answer “Yes” to a was not sent, and never will be");
  assert.deepEqual(logged("a", "answer"), []);
  await button(page, "OK").tap();

  await open(page, /^b/);
  recover = await stall(page);
  await page.getByLabel("Prompt").fill("late");
  await button(page, "Send").tap();
  await button(page, "Stop").tap();
  await recover({ afterExpiry: true });
  await shows(page, "#notices", "Your prompt to b was not sent");
  assert.deepEqual([logged("b", "prompt"), await page.getByLabel("Prompt").inputValue()], [[], "late"]);
});

test("an answer that had arrived before Stop is told of", async () => {
  askingAgent("a");
  const page = await pair();
  await page.route("**/api/act", (route) => route.fetch());
  await button(page, "Yes").tap();
  await button(page, "Stop").tap();
  await shows(page, "#notices", "had already arrived, and was carried out");
  assert.equal(session("wait", "a").outcome, "completed");
});

test("a command expires in a stalled link, and the Ctrl-C after it does not", async () => {
  start("t", "stty -icanon -isig -echo; echo ready; exec cat -v");
  const page = await pair();
  await open(page, "t");
  await shows(page, "#screen", "ready");
  const recover = await stall(page);
  await page.getByLabel("Prompt").fill("deploy");
  await button(page, "Send").tap();
  await button(page, "Ctrl-C").tap();
  await shows(page, "#notices", "Finding out whether");
  await recover({ afterExpiry: true });
  await shows(page, "#notices", "What you typed into t was not sent");
  await shows(page, "#screen", "^C");
  assert.equal(run("terminal", "capture", "t"), "ready\n^C\n");
});

test("queued prompts are shown, held by Esc, cancelled and let go on", async () => {
  agent("a");
  ["work", "unwanted", "wanted"].forEach((prompt) => session("send", "a", prompt));
  const page = await pair();
  await open(page, "2 queued", "Terminal");
  await button(page, "Esc").tap();
  await page.getByText("Prompts: 2 held").tap();
  await picture(page, "queue");
  await button(page.locator(".queued", { hasText: "unwanted" }), "Cancel").tap();
  await shows(page, "#queue", "1 held");
  // The fake agent has put the stopped prompt back into its box.
  run("terminal", "send", "a", "--key", "Ctrl-C");
  await button(page, "Let them go on").tap();
  await shows(page, "#screen", "re: wanted");
  assert.deepEqual(logged("a", "prompt"), ["work", "wanted"]);
});

test("scrolling through a build that goes on printing shows every line, and holds still", async () => {
  start("build", "n=0; while :; do seq -f 'line %g' $((n + 1)) $((n + 10)); n=$((n + 10)); sleep 0.1; done");
  run("terminal", "wait", "build", "--match", "^line 700$");
  const page = await pair();
  await open(page, "build");
  await shows(page, "#history", "line");
  const scroller = page.locator("#scroller");
  const numbers = async () => [...(await scroller.innerText()).matchAll(/line (\d+)/g)].map((found) => Number(found[1]));
  const assertNoGap = (all) => assert.deepEqual(all.filter((number, index) => number !== all[0] + index), []);
  /** Gives the line at the top of the view, at once and after whatever the scroll has loaded. */
  const scrollBy = (pixels) =>
    scroller.evaluate(async (element, pixels) => {
      const { left, top } = element.getBoundingClientRect();
      const topLine = () => document.elementFromPoint(left + 20, top + 9).textContent.trim();
      element.scrollBy(0, pixels);
      const before = topLine();
      await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
      await fetch("/api/lines", { method: "POST", body: JSON.stringify({ target: "build", count: 1 }) });
      return [before, topLine()];
    }, pixels);
  assertNoGap(await numbers());

  const newest = (await numbers()).at(-1);
  for (const [pixels, isFarEnough] of [[-900, (all) => all[0] === 1], [900, (all) => all.at(-1) > newest + 700]]) {
    if (pixels > 0) run("terminal", "wait", "build", "--match", `^line ${newest + 1200}$`);
    for (let all = [newest]; !isFarEnough(all); all = await numbers()) {
      const [before, after] = await scrollBy(pixels);
      assert.equal(after, before);
      assertNoGap(await numbers());
    }
  }
  await button(page, "Back to live").tap();
  assertNoGap(await numbers());
});

test("words for an agent never run in the shell that it has left", async () => {
  run("new", "--name", "s", "--", "bash", "--norc");
  run("terminal", "send", "s", "claude", "--key", "Enter");
  const page = await pair();
  await open(page, /^s/);
  await page.getByPlaceholder("Prompt").fill("touch late");
  const recover = await stall(page);
  await button(page, "Send").tap();
  session("send", "s", "/exit", "--command");
  await page.getByPlaceholder("Command").waitFor();
  await recover({ afterExpiry: true });
  await shows(page, "#notices", "its agent has gone");
  await button(page, "Send").tap();
  await shows(page, "#sheet", "The agent for which you wrote this has gone");
  assert.doesNotMatch(run("terminal", "capture", "s"), /touch late/);
});

test("a prompt that is queued when its agent dies comes back, in each tab", async () => {
  agent("a");
  session("send", "a", "work");
  const page = await pair();
  await open(page, /^a/);
  await page.getByLabel("Prompt").fill("precious");
  await button(page, "Send").tap();
  await shows(page, "#notices", "Queued until");
  process.kill(item("a").pid, "SIGKILL");
  await shows(page, "#notices", "has left its queue, and was not sent");
  session("resume", "a");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByLabel("Prompt").waitFor();
  assert.equal(await other.getByLabel("Prompt").inputValue(), "precious");
  await other.getByLabel("Prompt").fill("changed");
  await page.waitForFunction(() => document.getElementById("prompt").value === "changed");
});
