// The page across a network. This runs in a network namespace of its own, which is the desk, and
// its browser in a second one, which is the phone. A private authority certifies the desk.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { createDecipheriv, createECDH, hkdfSync, randomBytes } from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { after, test } from "node:test";

const DESK = "10.47.0.1";
const shell = (script) => execSync(`set -e; ${script}`, { encoding: "utf8", stdio: "pipe" });

const phone = spawn("unshare", ["--net", "sh", "-c", "echo; exec cat"]);
after(() => phone.kill());
await once(phone.stdout, "data");
const onPhone = `nsenter --target ${phone.pid} --net`;
// Chromium drops its requests when its network changes, so the link must have settled before it starts.
// An IPv6 address would come a second or two later.
shell(`ip link set lo up; ip link add desk type veth peer name phone netns ${phone.pid}
  ip address add ${DESK}/24 dev desk; ip link set desk up
  ${onPhone} sh -ec 'ip address add 10.47.0.2/24 dev phone; ip link set phone addrgenmode none; ip link set phone up
    until ip link show phone | grep -q "state UP"; do sleep 0.1; done'
  key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
  openssl req -x509 $key -subj /CN=authority -keyout authority.key -out authority.pem
  openssl req -x509 $key -subj /CN=desk -CA authority.pem -CAkey authority.key -keyout key.pem -out cert.pem \\
    -addext subjectAltName=IP:${DESK} -addext basicConstraints=CA:FALSE`);
const keyHash = shell("openssl pkey -in key.pem -pubout -outform der | openssl dgst -sha256 -binary | base64").trim();
const browserLine = `exec ${onPhone} ${shell("command -v chromium").trim()} --ignore-certificate-errors-spki-list=${keyHash} "$@"`;
writeFileSync("bin/chromium", `#!/bin/sh\n${browserLine}\n`, { mode: 0o755 });
process.env.SSL_CERT_FILE = `${process.cwd()}/authority.pem`;

const { PHONE, agent, askingAgent, button, logged, open, pair, pairingLink, run, session, shows } = await import("./support.js");
const TRUSTING = { ...PHONE, ignoreHTTPSErrors: false, permissions: ["notifications"] };

function serve(settings) {
  const all = { listen: "0.0.0.0:47822", tls: "true", url: "", cert: "", key: "", push_hosts: DESK, ...settings };
  Object.entries(all).forEach(([key, value]) => run("config", ...(value ? ["set", `remote.${key}`, value] : ["unset", `remote.${key}`])));
  run("daemon", "restart");
}

test("a phone on the network pairs at the desk's own address, and answers", async () => {
  shell("ip route add default via 10.47.0.2");
  serve({});
  assert.ok(pairingLink().startsWith(`https://${DESK}:47822/pair#`));
  askingAgent("a");
  const page = await pair();
  await button(page, "Yes").tap();
  await shows(page, ".gist", "re: ask");
});

test("behind nginx the page is live, takes a file, and opens while the daemon is away", async (context) => {
  const site = readFileSync(new URL("../../../../docs/phone.md", import.meta.url), "utf8").match(/```nginx\n([^`]+)/)[1];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path .;`).join(" ");
  const own = site.replace("/etc/ssl/desk.pem", "cert.pem").replace("/etc/ssl/desk.key", "key.pem");
  writeFileSync("nginx.conf", `daemon off; master_process off; user root; pid nginx.pid; events {} http { access_log off; ${temporary} ${own} }`);
  const nginx = spawn("/usr/sbin/nginx", ["-p", process.cwd(), "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  context.after(() => nginx.kill());
  serve({ listen: "127.0.0.1:47822", tls: "false", url: `https://${DESK}` });
  shell(`curl -sf --retry 20 --retry-connrefused --retry-delay 1 --cacert authority.pem https://${DESK}/pair`);
  agent("a");
  const page = await pair([], TRUSTING);
  await open(page, /^a/);
  await page.locator("#picker").setInputFiles({ name: "large.png", mimeType: "image/png", buffer: randomBytes(2 << 20) });
  await button(page, "Remove large.png").waitFor();
  await page.getByLabel("Prompt").fill("look");
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  run("daemon", "stop");
  await page.reload();
  await shows(page, "#link", "Reconnecting");
  run("daemon", "start");
  await button(page, "Send").tap();
  await shows(page, ".reply", "re: look");
});

/** Decrypts a push as RFC 8291 tells a browser to. */
function decrypt(body, keys, secret) {
  const [salt, theirs, record] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), keys.getPublicKey(), theirs]);
  const shared = Buffer.from(hkdfSync("sha256", keys.computeSecret(theirs), secret, info, 32));
  const derive = (what, length) => Buffer.from(hkdfSync("sha256", shared, salt, `Content-Encoding: ${what}\0`, length));
  const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12)).setAuthTag(record.subarray(-16));
  return Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]).subarray(0, -1).toString();
}

test("the pairing page can be installed, and a push that fails once arrives and opens its question", async (context) => {
  const [keys, secret, pushes] = [createECDH("prime256v1"), randomBytes(16), new EventEmitter()];
  const subscription = { endpoint: `https://${DESK}:8443/push`, keys: { p256dh: keys.generateKeys("base64url"), auth: secret.toString("base64url") } };
  let tries = 0;
  const service = createServer({ key: readFileSync("key.pem"), cert: readFileSync("cert.pem") }, async (request, response) => {
    const body = await buffer(request);
    response.writeHead((tries += 1) === 1 ? 503 : 201).end();
    if (tries > 1) pushes.emit("push", decrypt(body, keys, secret));
  }).listen(8443, DESK);
  context.after(() => service.close());
  const arrivals = on(pushes, "push");
  serve({ cert: `${process.cwd()}/cert.pem`, key: `${process.cwd()}/key.pem` });
  ["a", "b"].forEach(agent);
  const page = await pair([], TRUSTING);
  // Chromium's own service is Google's, which cannot be reached from here.
  await page.evaluate((own) => void (PushManager.prototype.subscribe = async () => ({ toJSON: () => own })), subscription);
  await button(page, "Notify me").tap();
  await button(page, "Notifying").waitFor();

  const tools = await page.context().newCDPSession(page);
  const registered = new Promise((resolve) => tools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => registrations[0] && resolve(registrations[0])));
  await tools.send("ServiceWorker.enable");
  const { registrationId, scopeURL } = await registered;
  const [worker] = page.context().serviceWorkers();
  await worker.evaluate(() => {
    const show = self.registration.showNotification.bind(self.registration);
    self.registration.showNotification = (...all) => show(...all).then(() => self.onShown(all));
  });
  const receive = async () => {
    const [data] = (await arrivals.next()).value;
    await worker.evaluate(() => void (self.shown = new Promise((resolve) => (self.onShown = resolve))));
    await tools.send("ServiceWorker.deliverPushMessage", { origin: new URL(scopeURL).origin, registrationId, data });
    return worker.evaluate(() => self.shown);
  };
  session("send", "a", "ask", "--wait");
  const [title, { data }] = await receive();
  assert.deepEqual([title, tries], ["a needs input", 2]);
  await worker.evaluate((data) => {
    const tap = Object.assign(new Event("notificationclick"), { notification: { data, close() {} }, waitUntil: (work) => work.catch(() => {}) });
    self.dispatchEvent(tap);
  }, data);
  await button(page.locator("#conversation"), "No").tap();
  await shows(page, ".reply", "re: ask");
  assert.deepEqual(logged("a", "answer"), ["2. No"]);
  await page.locator("#heading", { hasText: "idle" }).waitFor();
  for (const [text, expected] of [["hello", "b finished"], ["error", "b failed"]]) {
    session("send", "b", text, "--wait");
    // On a slow machine, the end of the first turn is pushed before the page has shown it.
    const [next] = await receive();
    assert.equal(next === "a finished" ? (await receive())[0] : next, expected);
  }

  await page.context().clearCookies();
  await page.goto(pairingLink());
  const { installabilityErrors } = await tools.send("Page.getInstallabilityErrors");
  assert.deepEqual(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito"), []);
  assert.match((await tools.send("Page.getAppManifest")).data, /standalone/);
});
