// Turning notifications on and off for this device.

import { byId } from "./dom.js";
import { Refusal, ask } from "./link.js";
import { briefNotice } from "./notices.js";
import { openNotified } from "./route.js";

const button = byId("push");

/** @param {boolean} isOn */
const show = (isOn) => Object.assign(button, { ariaPressed: String(isOn), textContent: isOn ? "Notifying" : "Notify me" });

/**
 * @param {boolean} isOn
 * @param {string} applicationServerKey
 */
async function turn(isOn, applicationServerKey) {
  if (!("PushManager" in window)) {
    throw new Refusal("this browser has no Web Push here; on an iPhone, add the page to the Home Screen");
  }
  if (isOn && (await Notification.requestPermission()) !== "granted") {
    throw new Refusal("the browser does not allow notifications for this page");
  }
  await navigator.serviceWorker.register("/worker.js").catch(() => {
    throw new Refusal("they need a certificate that this device trusts");
  });
  const { pushManager } = await navigator.serviceWorker.ready;
  // One that is left from an earlier key would refuse the new one.
  await (await pushManager.getSubscription())?.unsubscribe();
  const fresh = isOn ? (await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey })).toJSON() : null;
  await ask("push", fresh && { endpoint: fresh.endpoint, ...fresh.keys });
  show(isOn);
}

// A browser refuses the worker unless it trusts the certificate. The page then does without it.
navigator.serviceWorker?.register("/worker.js").catch(() => undefined);
navigator.serviceWorker?.addEventListener("message", ({ data }) => openNotified(data));
navigator.serviceWorker?.startMessages();

/**
 * @param {string} key
 * @param {boolean} isOn
 */
export function offerPush(key, isOn) {
  show(isOn).hidden = false;
  button.onclick = () =>
    turn(button.ariaPressed !== "true", key).catch((error) => briefNotice(`Notifications are unchanged: ${error.message}.`));
}
