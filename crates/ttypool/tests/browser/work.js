// Starting work, and reviewing it.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { button, json, open, pair, repository, run, scriptAgents, session, shows } from "./support.js";

scriptAgents();

async function beginTask(page, kind, text) {
  await page.getByRole("link", { name: "New" }).tap();
  await page.getByLabel("Agent").selectOption("scripted");
  await page.getByLabel("Kind").selectOption(kind);
  await page.getByLabel("What to do").fill(text);
}

test("a task goes from the form through a comment and an undo to its landing", async () => {
  repository("shop");
  run("project", "add", "shop");
  const page = await pair();
  await beginTask(page, "worktree", "sed -i '4s/.*/four/;5s/.*/five/' list");
  await page.reload();
  await button(page, "Start").tap();
  await shows(page, ".reply", "re: sed");
  const [{ name, cwd }] = json("ls").items;
  session("send", name, "echo x > extra", "--wait");

  await button(page, "Review").tap();
  await button(page, "Comment on added line 4").tap();
  await button(page, "Comment on added line 5").tap();
  await page.getByLabel("Comment on lines 4 to 5").fill("Use capitals");
  await page.reload();
  await button(page, "Add comment").tap();
  await shows(page, ".comment", "list, lines 4 to 5");
  await button(page, "Undo turn 2").tap();
  await button(page, "Undo it").tap();
  await shows(page, "#notices", "Turn 2 is undone");
  await button(page, "Send 1 comment").tap();
  await page.locator(".comment").waitFor({ state: "detached" });
  session("wait", name);
  assert.match(readFileSync(`${cwd}/${name}.log`, "utf8"), /list:4-5.*four.*five.*Use capitals/);
  await page.getByLabel("Turn", { exact: true }).selectOption("2");
  await page.locator(".path", { hasText: "list" }).waitFor({ state: "detached" });

  await button(page, "Land").tap();
  await shows(page, "#sheet", "Land 1 file +2 -2 on main?");
  writeFileSync(`${cwd}/list`, "unseen\n", { flag: "a" });
  await button(page, "Commit and land").tap();
  await shows(page, "#notices", "its work has changed since you looked");
  await button(page, "Land").tap();
  await button(page, "Commit and land").tap();
  await shows(page, "#notices", "It has landed on main");
  assert.equal(execSync("cd shop; git ls-files; git show main:list | xargs", { encoding: "utf8" }), ".gitignore\nlist\n1 2 3 four five 6 7 8 9 unseen\n");
});

test("a long diff is read a part at a time", async () => {
  repository("books");
  session("open", "books", "--name", "a", "--template", "scripted");
  session("send", "a", "seq 1500 > first; echo '<b>' > second", "--wait");
  const page = await pair();
  await open(page, /^a/, "Review");
  await button(page, "Show more lines").tap();
  await page.locator(".line", { hasText: "1500" }).last().waitFor();
  await page.locator(".path", { hasText: "second" }).tap();
  await shows(page, ".line.added", "<b>");
  assert.deepEqual([await page.locator(".line.added").count(), await button(page, "Land").count()], [1501, 0]);
});

test("a task waits for its photo, an epic joins the plan, and a wrong directory keeps the form", async () => {
  repository("garden");
  const page = await pair();
  await beginTask(page, "session", "look");
  await page.locator("[name=project]").selectOption("");
  await page.getByLabel("Directory", { exact: true }).fill("~/nowhere");
  await page.getByLabel("Photos or files").setInputFiles({ name: "rose.jpg", mimeType: "image/jpeg", buffer: Buffer.from("rose") });
  await button(page, "Start").tap();
  await shows(page, "#notices", /Your new task was refused.*nowhere/);
  await page.getByLabel("Directory", { exact: true }).fill("~/garden");
  await button(page, "Start").tap();
  await shows(page, ".prompt", /^look\n.*rose\.jpg$/);

  await button(page, "Back").tap();
  await beginTask(page, "epic", "With *roses*");
  await page.getByLabel("Title").fill("Plant a hedge");
  await button(page, "Start").tap();
  await shows(page, "#notices", "is in the plan");
  assert.deepEqual(json("epic", "list", "--project", "garden").items.map(({ title, body }) => [title, body.trim()]), [["Plant a hedge", "With *roses*"]]);
});
