// Shows notifications, and lets the page open with the link down. The page holds nothing of the pool.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const CACHE = "page";

worker.addEventListener("install", (event) => {
  worker.skipWaiting();
  event.waitUntil(caches.open(CACHE).then((cache) => cache.add("/")));
});
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));

/** @param {FetchEvent} event */
async function freshOrKept(event) {
  const response = await fetch(event.request).catch(() => Response.error());
  if (response.ok) {
    const copy = response.clone();
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put("/", copy)));
  }
  if (response.status === 401) await caches.delete(CACHE);
  // A proxy answers with a server error when the daemon is away.
  const isAway = response.type === "error" || response.status >= 500;
  return (isAway && (await caches.match("/", { ignoreVary: true }))) || response;
}

worker.addEventListener("fetch", (event) => {
  if (event.request.mode === "navigate" && new URL(event.request.url).pathname === "/") event.respondWith(freshOrKept(event));
});

worker.addEventListener("push", (event) => {
  /** @type {{title: string, body: string, tag: string, opens: string}} */
  const { title, body, tag, opens } = event.data?.json() ?? {};
  // One that replaced an earlier question of the same terminal would make no sound.
  const earlier = worker.registration.getNotifications({ tag });
  event.waitUntil(
    earlier
      .then((shown) => shown.forEach((notification) => notification.close()))
      .then(() => worker.registration.showNotification(title, { body, tag, data: opens, icon: "/icon-192.png" })),
  );
});

/** @param {string} target The terminal to show. It is empty for the inbox. */
async function show(target) {
  const hash = `#${encodeURIComponent(target)}`;
  const [page] = await worker.clients.matchAll({ type: "window" });
  page?.postMessage(hash);
  await (page ? page.focus() : worker.clients.openWindow(`/${hash}`));
}

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data ?? ""));
});
