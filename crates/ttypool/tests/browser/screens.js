// Every screen, with long names and long text: axe has no finding, and nothing is wider than the screen.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { agent, button, json, numbered, open, pair, pairingLink, picture, prompt, remove, repository, request, scriptAgents, session, shows } from "./support.js";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const LONG = "rewrite-the-checkout-flow-for-returning-customers";
const WORD = "src/components/checkout/returning_customers/PaymentMethodSelectionController.tsx";
const REPLY = `## What changed\nThe total now comes from \`${WORD}\`, and **not** from the cart. See [the notes](https://example.org/notes).

1. Tax is added once.
2. Coupons apply *before* tax.

| File | Tests | Why it had to change |
|---|---|---|
| ${WORD} | 14 | It rounded twice |

\`\`\`ts
const total = items.reduce((sum, item) => sum + item.price * item.count, 0) - discount;
\`\`\`
> One test still fails.`;

async function check(page, name) {
  await page.evaluate(AXE);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await picture(page, `${name}-${colorScheme}`);
    const only = colorScheme === "dark" ? { runOnly: ["color-contrast"] } : {};
    const { violations } = await page.evaluate((options) => window.axe.run(options), only);
    assert.deepEqual(violations.map(({ id, nodes }) => [name, colorScheme, id, nodes[0].html, nodes[0].failureSummary]), []);
  }
  const tooWide = await page.locator("html, section, header, .scrolls, #controls, #sheet").evaluateAll((all) =>
    all.filter((own) => own.scrollWidth > own.clientWidth + 1).map((own) => own.id || own.tagName),
  );
  assert.deepEqual([name, tooWide], [name, []]);
}

test("each screen at 360 px in both themes, and a tablet's two columns", async () => {
  scriptAgents();
  repository("shop");
  session("open", "shop", "--name", `${LONG}-1`, "--template", "scripted", "--worktree");
  session("send", `${LONG}-1`, `sed -i '4s|.*|import ${WORD}|' list; mkdir -p $(dirname ${WORD}); seq 3 > ${WORD}`, "--wait");
  [`${LONG}-2`, "order", "command"].forEach(agent);
  const step = (n) => ["PostToolUse", { tool_name: "Bash", tool_input: { command: `grep -rn total ${WORD} | head -${n}` } }];
  const tasks = numbered(3, (n) => ["TaskCreated", { task_id: `${n}`, task_subject: `Move the rounding of totals out of ${WORD}` }]);
  prompt(`${LONG}-2`, "hooks", [...numbered(3, step), ...tasks, ["TaskCompleted", { task_id: "1" }]]);
  prompt(`${LONG}-2`, "say", REPLY);
  const options = ["Keep the old flow behind a flag", WORD].map((label) => ({ label, description: "It takes longer, but can be taken back on the day of the release" }));
  prompt("order", "form", [{ question: `What should happen to ${WORD}?`, options, multiSelect: true }, { question: "When?", options }]);
  request("command", "Bash", { command: `rm -rf ${WORD} && npm test -- --runInBand` });
  session("open", ".", "--name", "shell", "--", "bash", "--norc");
  session("send", "shell", `ls ${WORD}`, "--wait");

  const page = await pair([], { viewport: { width: 360, height: 740 }, deviceScaleFactor: 1, hasTouch: true, isMobile: true });
  await shows(page, ".option", WORD);
  await check(page, "inbox");
  await page.locator("#inbox").evaluate((inbox) => inbox.scrollTo(0, 680));
  await check(page, "inbox-further");
  await button(page, "Terminals").tap();
  await check(page, "list");
  const back = () => button(page, "Back").tap();
  await page.getByRole("link", { name: "New" }).tap();
  await page.getByLabel("Agent").selectOption("scripted");
  await check(page, "new");
  await back();
  await open(page, `${LONG}-2`);
  await shows(page, ".reply", "still fails");
  await check(page, "conversation");
  await page.locator("#conversation").evaluate((own) => own.scrollTo(0, 0));
  await page.getByText("Tools · ").tap();
  await check(page, "conversation-start");
  await button(page, "More").tap();
  await check(page, "menu");
  await button(page, "Cancel").tap();
  await back();
  await open(page, /^command/);
  await button(page, "Yes").waitFor();
  await check(page, "question");
  await button(page, "Terminal").tap();
  await shows(page, "#screen", "1. Yes");
  await check(page, "terminal");
  await back();
  await open(page, /^shell/);
  await button(page, "Find").tap();
  await button(page, "Failed").tap();
  await shows(page, "#sheet", "exited 2");
  await check(page, "failed");
  await page.locator("#sheet button").first().tap();
  await shows(page, ".found", "ls:");
  await check(page, "found");
  await page.getByLabel("Prompt").fill("make test");
  remove("shell");
  await shows(page, "#gone", "removed");
  await check(page, "gone");
  await back();
  json("review", "add", `${LONG}-1`, "list:4", `This should come from ${WORD}`);
  await open(page, `${LONG}-1`, "Review");
  await button(page, "Comment on added line 4").tap();
  await check(page, "review");
  await button(page, "Land").tap();
  await shows(page, "#sheet", "on main");
  await check(page, "land");
  await button(page.locator("#sheet"), "Cancel").tap();

  await page.setViewportSize({ width: 820, height: 740 });
  const [home, opened] = await Promise.all(["#home", "#session"].map((part) => page.locator(part).boundingBox()));
  assert.equal(home.x + home.width, opened.x);
  await check(page, "tablet");
  await page.setViewportSize({ width: 360, height: 740 });
  await page.goto(pairingLink());
  await page.locator("#pool").waitFor();
  await check(page, "pair");
});
