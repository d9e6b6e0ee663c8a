// Opens the page on a slow phone, and prints its size and the median times of its inbox, its list
// and the conversation of the terminal `agent`. The argument is the number of that one's last turn.

import { execFileSync, execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { chromium, devices } from "playwright-core";

const ROUNDS = 5;
/** Chromium's own "Slow 4G". Its latency is per request, and stands for new connections too. */
const SLOW_4G = { offline: false, latency: 562.5, downloadThroughput: 180_000, uploadThroughput: 84_375 };
const PHONE = { ...devices["Pixel 7"], ignoreHTTPSErrors: true };

execFileSync("script", ["-qec", '"$TTYPOOL" --json pair create > ~/pairing.json', "/dev/null"]);
const { url, code } = JSON.parse(readFileSync(`${process.env.HOME}/pairing.json`, "utf8"));
const { origin } = new URL(url);
const browser = await chromium.launch({ executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(), args: ["--disable-gpu"] });
const paired = await browser.newContext(PHONE);
await paired.request.post(`${origin}/pair`, { headers: { origin }, data: { code } });
const storageState = await paired.storageState();

/** Runs in the page. Each time is that of the frame after the element has come. */
function watch(turn) {
  const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  async function shown(find) {
    while (!find()) await frame();
    await frame();
    return performance.now();
  }
  window.times = (async () => {
    const inbox = await shown(() => document.querySelector(".card .choices button"));
    document.getElementById("show-list").click();
    const list = await shown(() => document.querySelector(".entry"));
    document.querySelector(".card a").click();
    const end = await shown(() => [...document.querySelectorAll(".reply strong")].at(-1)?.textContent === turn);
    return [performance.getEntriesByType("navigation")[0].encodedBodySize, inbox, list, end - list];
  })();
}

const rounds = [];
while (rounds.length < ROUNDS) {
  const page = await (await browser.newContext({ ...PHONE, storageState })).newPage();
  const tools = await page.context().newCDPSession(page);
  await tools.send("Network.enable");
  await tools.send("Network.emulateNetworkConditions", SLOW_4G);
  await tools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
  await page.addInitScript(watch, process.argv[2]);
  await page.goto(origin);
  rounds.push(await page.evaluate(() => window.times));
  await page.context().close();
}
const median = (_, column) => rounds.map((round) => round[column]).sort((one, other) => one - other)[ROUNDS >> 1];
console.log(JSON.stringify(rounds[0].map(median)));
await browser.close();
