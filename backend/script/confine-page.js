/* exported confinePage */
/**
 * Runs among the page's own scripts. It takes away the ways to send that belong to no tab, and hides
 * the redirect by which the gate lets a held request go.
 * @param {string} key What the names of the events that switch it begin with.
 * @returns {void}
 */
function confinePage(key) {
  if (!dispatchEvent(new Event(`${key}:is-confined`, { cancelable: true }))) return;
  addEventListener(`${key}:is-confined`, (event) => event.preventDefault());

  const TABLESS = ["SharedWorker", "fetchLater"];
  /** @type {(() => void)[]} */
  const undoings = [];
  let isOn = false;
  /**
   * Replaces a method or a getter, or with no `apply` removes the property.
   * @param {object | undefined} owner
   * @param {string} name
   * @param {(original: any, self: any, args: any[]) => unknown} [apply]
   */
  const replace = (owner, name, apply) => {
    const before = owner && Object.getOwnPropertyDescriptor(owner, name);
    if (!owner || !before) return;
    if (!apply) {
      undoings.push(() => Object.defineProperty(owner, name, before));
      return void Reflect.deleteProperty(owner, name);
    }
    // The page may wrap it in turn, so it stays in place, and does nothing while it is off.
    const part = before.get ? "get" : "value";
    const wrapped = new Proxy(before[part], {
      apply: (...call) => (isOn ? apply(...call) : Reflect.apply(...call)),
    });
    Object.defineProperty(owner, name, { ...before, [part]: wrapped });
  };

  const tell = () => console.debug("tabwire:notice", "worker");
  // The debugger's leaving hides the page, which is the usual time to send a beacon.
  const isHiding = () => window.event?.type === "visibilitychange" && document.hidden;
  replace(Navigator.prototype, "sendBeacon", (...call) => !isHiding() && Reflect.apply(...call));
  replace(globalThis.ServiceWorker?.prototype, "postMessage", tell);
  replace(Reflect.get(globalThis, "SyncManager")?.prototype, "register", async () => {
    tell();
    throw new DOMException("Background sync is off in this tab", "NotAllowedError");
  });
  replace(
    Response.prototype,
    "redirected",
    (get, response) => get.call(response) && !response.headers.has("tabwire-released"),
  );
  // The debugger comes to a new window only later. Its blank frames inherit the policy.
  replace(globalThis, "open", (...call) => {
    const opened = Reflect.apply(...call);
    try {
      if (opened.location.href !== "about:blank") return opened;
      for (const name of TABLESS) Reflect.deleteProperty(opened, name);
      const policy = opened.document.createElement("meta");
      Object.assign(policy, { httpEquiv: "Content-Security-Policy", content: "worker-src 'none'" });
      opened.document.head.append(policy);
    } catch {
      // There is no window, or it is another site's.
    }
    return opened;
  });
  replace(globalThis, "fetch", (fetch, self, [input, options]) => {
    const given = input instanceof Request ? input : undefined;
    const method = String(options?.method ?? given?.method ?? "GET").toUpperCase();
    const redirect = options?.redirect ?? given?.redirect ?? "follow";
    const isWrite = !["GET", "HEAD", "OPTIONS"].includes(method);
    if (isWrite && isHiding()) return Promise.reject(new TypeError("Failed to fetch"));
    if (!isWrite || redirect === "follow") return fetch.call(self, input, options);
    const following = async () => {
      const request = new Request(input, options);
      const { referrer, referrerPolicy } = request;
      const response = await fetch.call(self, request, {
        redirect: "follow",
        referrer,
        referrerPolicy,
      });
      if (!response.redirected) return response;
      if (redirect === "error") throw new TypeError("Failed to fetch");
      const opaque = { type: { value: "opaqueredirect" }, url: { value: request.url } };
      return Object.defineProperties(Response.error(), opaque);
    };
    return following();
  });

  const start = () => {
    if (!isOn) for (const name of TABLESS) replace(globalThis, name);
    isOn = true;
  };
  addEventListener(`${key}:on`, start);
  addEventListener(`${key}:off`, () => {
    isOn = false;
    for (const undo of undoings.splice(0)) undo();
  });
  start();
}
