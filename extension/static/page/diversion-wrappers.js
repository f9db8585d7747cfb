/**
 * Runs in the page's own world, and lets `divert` decide on the calls that raise no event.
 * A page may have replaced any global, so each is looked up once. If one is unusable, nothing is wrapped.
 * @returns {void}
 */
export function wrapForDiversion() {
  const { apply } = window.Reflect ?? {};
  const { stringify } = window.JSON ?? {};
  const [dispatch, listen, unlisten] = [dispatchEvent, addEventListener, removeEventListener];
  const [Custom, Focus, Stand, Later] = [CustomEvent, FocusEvent, Proxy, (async () => {})()];

  const MAX_CALLS = 100;
  /** How long a paused popup waits for the CDP endpoint to find it. */
  const PAUSE_MS = 10_000;

  /** @param {Event} event */
  const isCancelled = (event) => !apply(dispatch, window, [event]);
  /** @param {unknown} value */
  const isBuiltIn = (value) =>
    typeof value === "function" && /\[native code]/.test(apply(isCancelled.toString, value, []));
  try {
    if (!stringify || !isBuiltIn(Stand)) return;
    if (isCancelled(new Custom("tabwire:is-wrapped", { cancelable: true }))) return;
  } catch {
    return;
  }

  let isOn = true;
  /** @type {(() => void)[]} */
  const undo = [];
  /** @type {(() => void) | undefined} */
  let held;
  /** @type {WeakSet<Window> | undefined} */
  let popups;

  /** @param {object} call */
  const isDiverted = (call) =>
    isCancelled(new Custom("tabwire:call", { cancelable: true, detail: stringify(call) }));
  /** @type {(relatedTarget: Element, isForm: boolean) => boolean} */
  const isElementDiverted = (relatedTarget, isForm) =>
    isCancelled(new Focus("tabwire:call", { cancelable: true, relatedTarget, detail: +isForm }));

  /** @type {(() => void)[]} */
  const listening = [];
  /** @type {(type: string, listener: (event: any) => unknown) => void} */
  function on(type, listener) {
    const add = () => apply(listen, window, [type, listener, true]);
    add();
    listening.push(add);
    undo.push(() => apply(unlisten, window, [type, listener, true]));
  }

  /**
   * @param {any} owner
   * @param {string} name
   * @param {(go: () => any, self: any, args: any[], original: Function) => unknown} replacement
   */
  function wrap(owner, name, replacement) {
    const original = owner?.[name];
    if (typeof original !== "function") return;
    const wrapper = new Stand(original, {
      // @ts-expect-error A page's `Object.prototype.get` would else be a trap.
      __proto__: null,
      apply(_, self, args) {
        const go = () => apply(original, self, args);
        return isOn ? replacement(go, self, args, original) : go();
      },
    });
    owner[name] = wrapper;
    undo.push(() => owner[name] === wrapper && (owner[name] = original));
  }

  /**
   * Gives a new window what the page has built in its stand-in.
   * @param {Document} real
   * @param {Document} built
   */
  function fill(real, built) {
    // Moved nodes keep their listeners, but a script runs only if it is parsed again.
    if (!built.scripts.length) return real.documentElement.replaceWith(built.documentElement);
    real.write(built.documentElement.outerHTML);
    real.close();
  }

  /**
   * A proxy for a window that is held back. It forwards to the real window once that opens.
   * @param {(url: string) => any} open
   * @param {string} url
   */
  function standIn(open, url) {
    /** @type {any} */
    let real;
    const go = (/** @type {string} */ href) => void (place.href = href);
    const place = { href: url, assign: go, replace: go, toString: () => place.href };
    const blank = document.implementation.createHTMLDocument();
    /** @type {((real: any) => unknown)[]} */
    const calls = [];
    /** @type {(owner: (real: any) => any, name: PropertyKey) => (...args: unknown[]) => void} */
    const postpone =
      (owner, name) =>
      (...args) =>
        void (calls.length < MAX_CALLS && calls.push((real) => owner(real)[name](...args)));
    for (const name of /** @type {const} */ (["addEventListener", "removeEventListener"]))
      blank[name] = postpone((real) => real.document, name);
    /** @type {Record<PropertyKey, any>} */
    const early = { closed: false, opener: window, location: place, document: blank };
    early.focus = () => {};
    early.close = () => (early.closed = true);
    const proxy = new Stand(early, {
      get(_, key) {
        if (!real && !(key in early) && isBuiltIn(/** @type {any} */ (window)[key]))
          return postpone((real) => real, key);
        const value = (real ?? early)[key];
        return real && typeof value === "function" ? value.bind(real) : value;
      },
      set(_, key, value) {
        if (!real && key === "location") go(value);
        else (real ?? early)[key] = value;
        return true;
      },
    });
    // Sign-in pages check that a message comes from the window that they opened.
    const passForSource = () => {
      const { prototype } = MessageEvent;
      const get = Object.getOwnPropertyDescriptor(prototype, "source")?.get;
      if (!get) return;
      const wrapper = new Stand(get, {
        apply(_, event) {
          const source = apply(get, event, []);
          return source === real ? proxy : source;
        },
      });
      Object.defineProperty(prototype, "source", { get: wrapper });
      undo.unshift(() => Object.defineProperty(prototype, "source", { get }));
    };
    held = () => {
      real = early.closed ? undefined : open(place.href);
      early.closed = !real;
      if (real) passForSource();
      if (real && !early.opener) real.opener = null;
      if (!real) return;
      const isBuilt = blank.head?.hasChildNodes() || blank.body?.hasChildNodes();
      if (isBuilt && ["", "about:blank"].includes(place.href)) fill(real.document, blank);
      // Each on its own, so that one that throws stops no other.
      for (const call of calls) void Later.then(() => call(real));
    };
    return proxy;
  }

  /**
   * Chrome pauses no popup for an extension. So this one opens empty, and neither loads nor closes
   * until the CDP endpoint's clients have set it up.
   * @param {(url: string) => any} open
   * @param {string} url
   */
  function openPaused(open, url) {
    if (!/^(https?:|about:blank$|$)/.test(url)) return open(url);
    const popup = open(url === "about:blank" ? url : "");
    if (!popup) return popup;
    const next = url === "about:blank" ? "" : url;
    if (isNew(popup)) pause(popup, next);
    else if (next) popup.location.href = next;
    return popup;
  }

  /**
   * A name may lead to a window that is open already.
   * @param {Window} popup
   */
  function isNew(popup) {
    popups ??= new WeakSet();
    const isKnown = popups.has(popup);
    popups.add(popup);
    try {
      return !isKnown && popup.location.href === "about:blank";
    } catch {
      return false;
    }
  }

  /**
   * @param {Window} popup
   * @param {string} url
   */
  function pause(popup, url) {
    const { close, closed, alert, confirm, prompt } = Object.getOwnPropertyDescriptors(popup);
    const over = new AbortController();
    const options = { capture: true, signal: over.signal };
    let isClosing = false;
    Object.defineProperties(popup, {
      close: { value: () => void (isClosing = true) },
      closed: { get: () => isClosing },
      // No one could answer a dialog there before the debugger has attached.
      alert: { value: window.alert.bind(window) },
      confirm: { value: window.confirm.bind(window) },
      prompt: { value: window.prompt.bind(window) },
    });
    function run() {
      over.abort();
      clearTimeout(timer);
      rewrites.disconnect();
      Object.defineProperties(popup, { close, closed, alert, confirm, prompt });
      if (isClosing) popup.close();
      else if (url) popup.location.replace(url);
    }
    /** @type {Record<string, (event: Event) => unknown>} */
    const listeners = {
      "tabwire:is-paused": (event) => (clearTimeout(timer), event.preventDefault()),
      "tabwire:will-load": (event) => url && event.preventDefault(),
      "tabwire:run": run,
      "tabwire:release": run,
      // The page has sent it elsewhere, or the user closes it.
      beforeunload: () => ((url = ""), run()),
    };
    function listenInPopup() {
      for (const [type, listener] of Object.entries(listeners))
        apply(listen, popup, [type, listener, options]);
    }
    // `document.open()` removes every listener, and ends a navigation.
    const rewrites = new MutationObserver(() => ((url = ""), listenInPopup()));
    rewrites.observe(popup.document, { childList: true });
    listenInPopup();
    // These functions end with this page.
    apply(listen, window, ["pagehide", run, options]);
    const timer = setTimeout(run, PAUSE_MS);
  }

  const openWindow = window.open;
  on("tabwire:open-paused", (event) => {
    const { url, target, keepsOpener } = JSON.parse(event.detail);
    const popup = openPaused((url) => apply(openWindow, window, [url, target]), url);
    if (!popup) return;
    event.preventDefault();
    if (!keepsOpener && /^_blank$/i.test(target)) popup.opener = null;
  });
  wrap(window, "open", (go, self, [address, name, features = ""], original) => {
    const link = document.createElement("a");
    if (address) link.href = address;
    const call = { url: link.href, target: `${name ?? ""}` || "_blank", features: `${features}` };
    if (isDiverted({ kind: "open", ...call })) return null;
    /** @param {string} url */
    const open = (url) => apply(original, self, [url, name, features]);
    const pauses = () => isDiverted({ kind: "pause", ...call });
    if (!isDiverted({ kind: "hold", ...call })) return pauses() ? openPaused(open, call.url) : go();
    return standIn((url) => (pauses() ? openPaused(open, url) : open(url)), call.url);
  });
  // A link that is in no document raises its click where `divert` cannot hear it.
  wrap(window.HTMLElement?.prototype, "click", (go, self) => {
    if (self?.localName !== "a" || self.isConnected || !self.href) return go();
    /** @param {Event} event */
    const last = (event) =>
      !event.defaultPrevented && isElementDiverted(self, false) && event.preventDefault();
    self.addEventListener("click", last, { once: true });
    return go();
  });
  wrap(window.HTMLFormElement?.prototype, "submit", (go, self) =>
    self?.isConnected && isElementDiverted(self, true) ? undefined : go(),
  );
  wrap(window.Clipboard?.prototype, "writeText", (go, _self, [text]) =>
    isDiverted({ kind: "copy", text: `${text}` }) ? Later.then() : go(),
  );
  wrap(window.Clipboard?.prototype, "write", async (go, _self, [items]) => {
    const item = items?.[0];
    const plain = item?.types?.includes("text/plain") && (await item.getType("text/plain"));
    return isDiverted({ kind: "copy", text: plain ? await plain.text() : "" }) ? undefined : go();
  });
  for (const method of ["get", "create"]) {
    wrap(window.CredentialsContainer?.prototype, method, (go, _self, [options]) => {
      // A conditional request only adds to a field's suggestions.
      const opensDialog = options?.publicKey && options.mediation !== "conditional";
      if (!opensDialog || !isDiverted({ kind: "passkey" })) return go();
      const message = "The operation either timed out or was not allowed.";
      return Later.then(() => {
        throw new DOMException(message, "NotAllowedError");
      });
    });
  }

  on("tabwire:is-wrapped", (event) => event.preventDefault());
  on("tabwire:has-held", (event) => held && event.preventDefault());
  on("tabwire:open-held", () => {
    const open = held;
    held = undefined;
    open?.();
  });
  on("tabwire:release", () => {
    isOn = false;
    undo.forEach((step) => step());
    // Our other wrappers may lie on top of these, and go at the same event.
    void Later.then(() => undo.forEach((step) => step()));
  });
  // `document.open()` removes every listener.
  if (!isBuiltIn(window.MutationObserver)) return;
  const rewrites = new MutationObserver(() => listening.forEach((add) => add()));
  rewrites.observe(document, { childList: true });
  undo.push(() => rewrites.disconnect());
}
