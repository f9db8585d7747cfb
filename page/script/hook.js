// Runs in the page's own world. It tells the work that an action started from the work that the
// page does anyway, and hears the requests for which CDP has no event. It changes no behaviour.

/**
 * The steps that led from an action to the code that is running.
 * @typedef {{steps: unknown[], delayMs: number}} Cause
 */

/** @param {string} channel */
export function hook(channel) {
  // A hook that is already here cancels this.
  if (!dispatchEvent(new CustomEvent(channel, { cancelable: true }))) return;

  /** A longer timer is a page's own schedule, not its answer to an action. */
  const MAX_DELAY_MS = 1000;
  const MAX_TOTAL_DELAY_MS = 1500;
  /** What repeats itself is waited for this long, as it may be a scripted animation. */
  const LOOP_MS = 600;
  const MAX_STEPS = 16;
  const MAX_TRACKED = 200;
  const LOAD_DELAY_MS = 100;
  const INPUT_EVENTS =
    "pointermove pointerdown pointerup keydown keyup input change drop wheel".split(" ");
  const OPEN_MS = 3_600_000;

  const { apply, construct } = Reflect;
  const { stringify } = JSON;
  const [listen, dispatch] = [
    EventTarget.prototype.addEventListener,
    EventTarget.prototype.dispatchEvent,
  ];
  const [CustomEventClass, enqueue, then] = [CustomEvent, queueMicrotask, Promise.prototype.then];
  const now = performance.now.bind(performance);

  /** @type {Map<unknown, {label: string, until: number}>} */
  const pending = new Map();
  /** @type {object[]} */
  let asked = [];
  // A new document's first work is that of the navigation that made it.
  let isLoad = document.readyState === "loading";
  let openUntil = isLoad ? now() + 10_000 : 0;
  let [windowId, inputAt, shadowCount] = [0, now(), 0];
  /** @type {Cause} */
  let latest = { steps: [], delayMs: 0 };
  /** Frameworks hop through tasks that we do not see. For this many polls, those count as `latest`. */
  let grace = 2;
  let backgroundTurn = 0;
  let turns = 0;

  /** @returns {Cause | undefined} */
  function currentCause() {
    const isDuringLoad = isLoad && document.readyState !== "complete";
    return now() < openUntil && !backgroundTurn && (grace > 0 || isDuringLoad) ? latest : undefined;
  }

  /**
   * Marks the code that runs next, and its promise continuations.
   * @param {Cause | undefined} cause
   * @param {number} startedIn
   */
  function enter(cause, startedIn) {
    if (now() >= openUntil) return;
    if (cause && startedIn === windowId)
      return void ([latest, grace, backgroundTurn] = [cause, 2, 0]);
    const turn = (backgroundTurn = ++turns);
    /** @param {number} hops */
    const leave = (hops) => {
      if (backgroundTurn !== turn) return;
      if (hops) enqueue(() => leave(hops - 1));
      else backgroundTurn = 0;
    };
    leave(24);
  }

  /**
   * Starts a piece of work. The function that it returns marks the code that follows from it.
   * @param {string} label
   * @param {unknown[]} marks What would show it to be a repeat.
   * @param {number} [delayMs] For a timer.
   */
  function begin(label, marks, delayMs) {
    const [before, startedIn, key] = [currentCause(), windowId, {}];
    let cause = before && {
      steps: [...before.steps, ...marks],
      delayMs: before.delayMs + (delayMs ?? 0),
    };
    if (before && cause && pending.size < MAX_TRACKED) {
      /** @param {unknown} mark */
      const isRepeat = (mark) =>
        before.steps.filter((step) => step === mark).length >=
        (typeof mark === "function" ? 1 : String(mark).startsWith("setTimeout") ? 4 : 2);
      const isLoop =
        label === "an interval" || marks.some(isRepeat) || before.steps.length > MAX_STEPS;
      const isLate =
        (delayMs ?? 0) > (isLoad ? LOAD_DELAY_MS : MAX_DELAY_MS) ||
        cause.delayMs > MAX_TOTAL_DELAY_MS;
      const isAnimation =
        isLoop && !isLoad && (delayMs ?? Infinity) <= 100 && now() < inputAt + LOOP_MS;
      if (isAnimation) cause = before;
      if (isAnimation || (!isLoop && !isLate))
        pending.set(key, { label, until: isLoop ? inputAt + LOOP_MS : Infinity });
      else cause = undefined;
    }
    const isOver = () => label === "an interval" && now() >= inputAt + LOOP_MS;
    return {
      enter: () => enter(isOver() ? undefined : cause, startedIn),
      end: () => void pending.delete(key),
    };
  }

  /**
   * A proxy keeps the original's name, length and `[native code]`.
   * @param {any} owner
   * @param {string} name
   * @param {(original: Function, self: any, args: any[]) => unknown} replacement
   */
  function wrap(owner, name, replacement) {
    if (typeof owner?.[name] === "function")
      owner[name] = new Proxy(owner[name], { apply: replacement });
  }

  /**
   * @param {string} setter
   * @param {string[]} clearers
   * @param {string} label
   */
  function wrapTimer(setter, clearers, label) {
    /** @type {Map<unknown, () => void>} */
    const ends = new Map();
    wrap(window, setter, (original, self, [callback, ...rest]) => {
      if (typeof callback !== "function") return apply(original, self, [callback, ...rest]);
      const delayMs = Math.max(Number(rest[0]) || 0, 0);
      const work = begin(label, [callback, `${setter} ${delayMs}`], delayMs);
      /** @this {unknown} */
      function run(/** @type {unknown[]} */ ...args) {
        if (setter !== "setInterval") {
          work.end();
          ends.delete(id);
        }
        work.enter();
        return apply(callback, this, args);
      }
      const id = apply(original, self, [run, ...rest]);
      if (pending.size) ends.set(id, work.end);
      return id;
    });
    for (const clearer of clearers) {
      wrap(window, clearer, (original, self, args) => {
        ends.get(args[0])?.();
        ends.delete(args[0]);
        return apply(original, self, args);
      });
    }
  }

  /**
   * @param {Promise<unknown>} promise
   * @param {ReturnType<typeof begin>} work
   */
  function follow(promise, work) {
    const finish = () => (work.end(), work.enter());
    return apply(then, promise, [
      (/** @type {unknown} */ value) => (finish(), value),
      (/** @type {unknown} */ error) => {
        finish();
        throw error;
      },
    ]);
  }

  /** @param {unknown} url */
  const pathOf = (url) =>
    url instanceof Request
      ? url.url
      : typeof url === "string" || url instanceof URL
        ? `${url}`
        : "";

  /**
   * @param {string | undefined} url
   * @param {unknown} body Calls to one endpoint differ in it.
   */
  function beginRequest(url, body) {
    if (!currentCause() && !isLoad && !asked.some((other) => "isBackground" in other))
      note({ kind: "background", isBackground: true });
    return begin("a request", [`${url} ${typeof body === "string" ? body.slice(0, 500) : ""}`]);
  }

  wrapTimer("setTimeout", ["clearTimeout", "clearInterval"], "a timer");
  wrapTimer("setInterval", ["clearTimeout", "clearInterval"], "an interval");
  wrapTimer("requestAnimationFrame", ["cancelAnimationFrame"], "an animation");
  wrap(window, "fetch", (original, self, args) => {
    const promise = apply(original, self, args);
    return follow(promise, beginRequest(pathOf(args[0]), args[1]?.body));
  });
  for (const reader of ["json", "text", "blob", "arrayBuffer", "formData"]) {
    wrap(Response.prototype, reader, (original, self, args) => {
      const promise = apply(original, self, args);
      return follow(promise, begin("a response", []));
    });
  }

  /** @type {WeakMap<XMLHttpRequest, string>} */
  const paths = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (original, self, args) => {
    const result = apply(original, self, args);
    paths.set(self, pathOf(args[1]));
    return result;
  });
  wrap(XMLHttpRequest.prototype, "send", (original, self, args) => {
    const result = apply(original, self, args);
    if (self.readyState === XMLHttpRequest.DONE) return result;
    const [work, done] = [beginRequest(paths.get(self), args[0]), new AbortController()];
    const options = { capture: true, signal: done.signal };
    for (const type of ["readystatechange", "load", "error"])
      apply(listen, self, [type, work.enter, options]);
    apply(listen, self, ["loadend", () => (work.end(), work.enter(), done.abort()), options]);
    return result;
  });

  for (const [owner, method, end] of /** @type {const} */ ([
    [window.IDBFactory, "open", "success"],
    [window.IDBDatabase, "transaction", "complete"],
  ])) {
    wrap(owner?.prototype, method, (original, self, args) => {
      const request = apply(original, self, args);
      const work = begin("its database", [method]);
      for (const type of [end, "error", "abort", "blocked"])
        apply(listen, request, [type, () => (work.end(), work.enter())]);
      return request;
    });
  }

  wrap(Element.prototype, "attachShadow", (original, self, args) => {
    const root = apply(original, self, args);
    if (root.mode === "closed") shadowCount++;
    return root;
  });

  /** @param {object} request */
  function note(request) {
    if (now() < openUntil && asked.length < 20) asked.push({ origin: location.origin, ...request });
  }

  /** @param {unknown} value */
  const textOf = (value) =>
    typeof value === "string" ? value.slice(0, 400).toWellFormed() : undefined;

  /**
   * @param {any} owner
   * @param {string} method
   * @param {(args: any[]) => string[]} permissions
   */
  function wrapPermission(owner, method, permissions) {
    wrap(owner, method, (original, self, args) => {
      for (const permission of permissions(args)) note({ kind: "permission", permission });
      return apply(original, self, args);
    });
  }
  wrapPermission(window.Geolocation?.prototype, "getCurrentPosition", () => ["geolocation"]);
  wrapPermission(window.Geolocation?.prototype, "watchPosition", () => ["geolocation"]);
  wrapPermission(window.Notification, "requestPermission", () => ["notifications"]);
  wrapPermission(window.PushManager?.prototype, "subscribe", () => ["notifications"]);
  wrapPermission(window.MediaDevices?.prototype, "getDisplayMedia", () => ["display-capture"]);
  wrapPermission(window.MediaDevices?.prototype, "getUserMedia", ([wanted]) => [
    ...(wanted?.video ? ["camera"] : []),
    ...(wanted?.audio ? ["microphone"] : []),
  ]);
  wrapPermission(window.Clipboard?.prototype, "read", () => ["clipboard-read"]);
  wrapPermission(window.Clipboard?.prototype, "readText", () => ["clipboard-read"]);
  wrapPermission(Navigator.prototype, "requestMIDIAccess", () => ["midi"]);
  wrapPermission(Document.prototype, "requestStorageAccess", () => ["storage-access"]);

  /** @param {any[]} args */
  const noteNotification = ([title, options]) =>
    note({
      kind: "notification",
      title: textOf(title) ?? "",
      body: textOf(options?.body),
      tag: textOf(options?.tag),
      timestamp: Date.now(),
    });
  wrap(window.ServiceWorkerRegistration?.prototype, "showNotification", (original, self, args) => {
    noteNotification(args);
    return apply(original, self, args);
  });
  if (window.Notification) {
    window.Notification = Notification.prototype.constructor = new Proxy(Notification, {
      construct: (original, args, target) => (
        noteNotification(args),
        construct(original, args, target)
      ),
    });
  }
  for (const api of ["showOpenFilePicker", "showSaveFilePicker", "showDirectoryPicker"]) {
    wrap(window, api, (original, self, args) => {
      note({ kind: "picker", api, suggestedName: textOf(args[0]?.suggestedName) });
      return apply(original, self, args);
    });
  }

  /** @param {Event} event */
  function onInput(event) {
    if (!event.isTrusted || now() >= openUntil) return;
    inputAt = now();
    enter({ steps: [], delayMs: 0 }, windowId);
  }

  function startListening() {
    for (const type of INPUT_EVENTS)
      addEventListener(type, onInput, { capture: true, passive: true });
    addEventListener(channel, onOrder);
  }
  startListening();
  // These two remove every listener of the window.
  for (const method of ["open", "write"]) {
    wrap(Document.prototype, method, (original, self, args) => {
      const result = apply(original, self, args);
      startListening();
      return result;
    });
  }

  /** @param {Event} event */
  function onOrder(event) {
    event.preventDefault();
    const order = /** @type {CustomEvent} */ (event).detail;
    if (order === "open") {
      [isLoad, openUntil, inputAt, asked] = [false, now() + OPEN_MS, now(), []];
      pending.clear();
      enter({ steps: [], delayMs: 0 }, ++windowId);
    }
    if (order === "renew") enter({ steps: [], delayMs: 0 }, windowId);
    if (order === "poll") grace--;
    const labels = [...pending.values()]
      .filter((work) => now() < work.until)
      .map((work) => work.label);
    const detail = stringify({
      pending: [...new Set(labels)],
      asked: order === "close" ? asked : [],
      shadowCount,
    });
    if (order === "close") {
      [isLoad, openUntil, asked] = [false, 0, []];
      pending.clear();
    }
    apply(dispatch, window, [new CustomEventClass(`${channel}-state`, { detail })]);
  }
}
