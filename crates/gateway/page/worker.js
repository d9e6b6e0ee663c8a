// Shows pushed questions. It serves nothing, so a revoked device keeps no copy of the page.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("push", (event) => {
  /** @type {{title: string, body: string, tag: string}} */
  const { title, body, tag } = event.data?.json() ?? {};
  // One that replaced an earlier question of the same terminal would make no sound.
  const earlier = worker.registration.getNotifications({ tag });
  event.waitUntil(
    earlier
      .then((shown) => shown.forEach((notification) => notification.close()))
      .then(() => worker.registration.showNotification(title, { body, tag })),
  );
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  const open = worker.clients.matchAll({ type: "window" });
  event.waitUntil(open.then(([page]) => page?.focus() ?? worker.clients.openWindow("/")));
});
