/**
 * Diverts what an agent's page does that would take the user's keyboard or clipboard: new tabs and
 * windows, copies, and requests for passkeys. `wrapForDiversion` hands it the calls of scripts.
 *
 * The page cannot wait for an answer, so the worker is asked through `prompt()`. In a background
 * tab that shows nothing, and no client hears of it.
 * @param {string} token Tells the worker that the prompt is ours. No page can read it.
 * @returns {void}
 */
export function divert(token) {
  /** @type {(type: string, detail?: string) => boolean} */
  const isAffirmed = (type, detail) =>
    !dispatchEvent(new CustomEvent(type, { cancelable: true, detail }));
  if (isAffirmed("tabwire:is-diverting")) return;

  const released = new AbortController();
  /** Chrome lets one click open one tab. */
  let hasOpened = false;
  let copyKeyAt = -Infinity;
  /** @type {(() => void) | undefined} */
  let held;

  /** @type {(name: string, text?: string) => true} */
  const tell = (name, text = "") => (console.debug("tabwire:notice", name, text), true);

  /**
   * @param {{ kind: string, html?: string, target?: string, text?: string, paused?: boolean }} request
   * @returns {boolean} Whether it is an agent's doing, and the worker takes it on.
   */
  function ask(request) {
    const text = JSON.stringify(request, (_, it) => it?.toWellFormed?.() ?? it);
    if (isAffirmed("tabwire:is-watched")) return isAffirmed("tabwire:ask", text);
    return prompt(token, text) === `${token} yes`;
  }

  const hold = () => ask({ kind: "hold" }) && tell("held");

  /** The CDP endpoint sets this while a client wants to set popups up before they load. */
  const pausesPopups = () => Reflect.get(window, "tabwirePausesPopups") === true;

  /**
   * A cross-origin frame may get no handle to its popup, which could then never be given its URL.
   * @param {string} target
   */
  const mayPause = (target) =>
    pausesPopups() &&
    opensWindow(target) &&
    [...location.ancestorOrigins].every((outer) => outer === origin) &&
    ask({ kind: "pause" });

  /**
   * A page that waits for the endpoint, and then becomes `html`. Writing it over the same document
   * lets a form replace the history entry, as it does while a page loads.
   * @param {string} html
   */
  const pausedPage = (html) => `<!doctype html><script>{
    const run = () => {
      clearTimeout(timer);
      document.write(${JSON.stringify(html).replaceAll("<", "\\u003c")});
      document.close();
    };
    const timer = setTimeout(run, 10000);
    for (const type of ["tabwire:is-paused", "tabwire:will-load"])
      addEventListener(type, (event) => (clearTimeout(timer), event.preventDefault()));
    for (const type of ["tabwire:run", "tabwire:release"]) addEventListener(type, run);
  }</script>`;

  const isOfTheWeb = () => /^https?:/.test(location.href) && origin === location.origin;

  /** @type {(name: string, attributes: Record<string, string>) => HTMLElement} */
  function make(name, attributes) {
    const element = document.createElement(name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  }

  /**
   * The worker shows a page of this origin in a background tab, and that page follows the link or
   * sends the form. So the server sees the same origin, referrer and cookies.
   * @param {HTMLElement} element
   * @param {string} url
   * @param {string} rel
   */
  function openBehind(element, url, rel, policy = "") {
    // A page revokes a blob's URL at once, and only Chrome's own tab is quick enough for that.
    if (hasOpened || !isOfTheWeb() || !/^https?:/.test(url)) return false;
    const stated = [...document.querySelectorAll("meta[name=referrer i]")].at(-1);
    const content = /\bnoreferrer\b/i.test(rel)
      ? "no-referrer"
      : policy || (stated?.getAttribute("content") ?? "strict-origin-when-cross-origin");
    const go =
      element instanceof HTMLFormElement
        ? "HTMLFormElement.prototype.submit.call(it)"
        : "location.replace(it.href)";
    const head = `<!doctype html>${make("meta", { name: "referrer", content }).outerHTML}`;
    const html = `${head}<body>${element.outerHTML}
      <script>const it = document.body.firstChild; ${go}</script>`;
    const paused = pausesPopups();
    hasOpened = ask({ kind: "open", html: paused ? pausedPage(html) : html, target: url, paused });
    return hasOpened;
  }

  /**
   * @param {Window} view
   * @param {string} name
   * @returns {boolean}
   */
  function hasFrame(view, name) {
    try {
      const found = Reflect.get(view, name);
      if (found && found.window === found) return true;
    } catch {
      // A window of another origin throws for a name that is not one of its frames.
    }
    return Array.from({ length: view.length }, (_, index) => view[index]).some((inner) =>
      hasFrame(inner, name),
    );
  }

  /** @param {string} target */
  function opensWindow(target) {
    if (!navigator.userActivation.isActive) return false;
    if (/^(_self|_parent|_top|)$/i.test(target) || target === window.name) return false;
    return !hasFrame(top ?? window, target);
  }

  /** @type {(target: string, rel: string) => boolean} */
  const needsOpener = (target, rel) =>
    !/\bno(opener|referrer)\b/i.test(rel) && (!/^_blank$/i.test(target) || /\bopener\b/i.test(rel));

  const baseTarget = () => document.querySelector("base[target]")?.getAttribute("target") ?? "";

  /**
   * @param {Element} link
   * @param {MouseEvent} click
   */
  function divertLink(link, click) {
    const read = (/** @type {string} */ name) => link.getAttribute(name);
    const href = URL.canParse(read("href") ?? "", document.baseURI)
      ? new URL(read("href") ?? "", document.baseURI).href
      : "";
    const isModified = click.button === 1 || click.ctrlKey || click.metaKey || click.shiftKey;
    const target = isModified ? "_blank" : (read("target") ?? baseTarget());
    const isDownload = link.hasAttribute("download") && new URL(href || "a:").origin === origin;
    if (isDownload || !/^(https?|blob|about|file):/.test(href) || !opensWindow(target))
      return false;
    const [rel, referrerpolicy] = [read("rel") ?? "", read("referrerpolicy") ?? ""];
    const copy = make("a", { href, rel, referrerpolicy, target });
    if (!needsOpener(target, rel) && openBehind(copy, href, rel, referrerpolicy)) return true;
    if (hold()) return Boolean((held = () => copy.click()));
    // `window.open` can stand in for the link unless that would change the referrer.
    const keepsOpener = needsOpener(target, rel);
    const isPlain = !isModified && !referrerpolicy && (keepsOpener || !isOfTheWeb());
    const call = JSON.stringify({ url: href, target, keepsOpener });
    return isPlain && mayPause(target) && isAffirmed("tabwire:open-paused", call);
  }

  /**
   * @param {HTMLFormElement} form
   * @param {HTMLElement | null} submitter
   */
  function divertForm(form, submitter) {
    // A field may hide any property of its form.
    const own = (/** @type {string} */ name) => Element.prototype.getAttribute.call(form, name);
    const read = (/** @type {string} */ name) =>
      submitter?.getAttribute(`form${name}`) ?? own(name);
    const [target, rel, method] = [
      read("target") ?? baseTarget(),
      own("rel") ?? "",
      read("method"),
    ];
    const address = read("action") || location.href;
    if (/^dialog$/i.test(method ?? "") || !URL.canParse(address, document.baseURI)) return false;
    if (!opensWindow(target)) return false;

    const action = new URL(address, document.baseURI).href;
    const attributes = {
      action,
      method: method ?? "get",
      enctype: read("enctype") ?? "",
      "accept-charset": own("accept-charset") ?? document.characterSet,
      style: "display:none",
    };
    const entries = [...new FormData(form, submitter)];
    const inputs = () =>
      entries.map(([name, value]) => {
        if (typeof value === "string") return make("input", { type: "hidden", name, value });
        const files = new DataTransfer();
        if (value.name) files.items.add(value);
        return Object.assign(make("input", { type: "file", name }), { files: files.files });
      });
    /** @param {Record<string, string>} more */
    const copy = (more) => {
      const made = make("form", { ...attributes, ...more });
      made.append(...inputs());
      return made;
    };
    // Markup cannot carry a file.
    const hasFile = entries.some(([, value]) => typeof value !== "string" && value.name);
    if (!hasFile && !needsOpener(target, rel) && openBehind(copy({}), action, rel)) return true;
    if (!hold()) return false;
    held = () => {
      const sent = document.documentElement.appendChild(copy({ target, rel }));
      HTMLFormElement.prototype.submit.call(sent);
      Element.prototype.remove.call(sent);
    };
    return true;
  }

  /**
   * Runs `last` when the page's own listeners have all had the event.
   * @param {Event} event
   * @param {() => void} last
   */
  function afterPage(event, last) {
    const [path, over] = [event.composedPath(), new AbortController()];
    /** @param {Event} heard */
    const listener = (heard) => {
      const isLast = event.cancelBubble || !event.bubbles || heard.currentTarget === path.at(-1);
      if (heard === event && isLast) last();
    };
    for (const node of path) node.addEventListener(event.type, listener, { signal: over.signal });
    setTimeout(() => over.abort());
  }

  /** @param {Event} event */
  function onClick(event) {
    if (!(event instanceof MouseEvent) || event.button > 1) return;
    const nodes = event.composedPath().filter((node) => node instanceof Element);
    // A field inside a link takes the click for itself.
    const link = nodes.find((node) => node.matches("a[href], area[href], input, label, summary"));
    if (!link?.hasAttribute("href")) return;
    afterPage(event, () => {
      if (!event.defaultPrevented && divertLink(link, event)) event.preventDefault();
    });
  }

  /** @param {Event} event */
  function onSubmit(event) {
    const form = event.target;
    if (!event.isTrusted || !(event instanceof SubmitEvent) || !(form instanceof HTMLFormElement))
      return;
    afterPage(event, () => {
      if (!event.defaultPrevented && divertForm(form, event.submitter)) event.preventDefault();
    });
  }

  /** @param {Event} event */
  function onPress(event) {
    if (!event.isTrusted) return;
    hasOpened = false;
    if (event instanceof KeyboardEvent && /^(c|x|insert|delete|copy|cut|)$/i.test(event.key))
      copyKeyAt = performance.now();
    // `submit` does not leave its shadow tree.
    for (const root of event.composedPath().filter((node) => node instanceof ShadowRoot))
      root.addEventListener("submit", onSubmit, { capture: true, signal: released.signal });
  }

  /** @param {string} text */
  const keepCopy = (text) => ask({ kind: "copy", text }) && tell("copied", text.slice(0, 2000));

  /** @param {Event} event */
  function onCopy(event) {
    if (!event.isTrusted || !(event instanceof ClipboardEvent)) return;
    // A client that presses the keys asks for the real clipboard.
    if (performance.now() - copyKeyAt < 100)
      return void (ask({ kind: "replace" }) && tell("replaced"));
    afterPage(event, () => {
      const [field] = event.composedPath();
      const isField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
      const hasRange = isField && field.selectionStart !== null && field.type !== "password";
      const selected = hasRange
        ? field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0)
        : String(getSelection());
      const isCustom = event.defaultPrevented;
      if (!keepCopy(isCustom ? (event.clipboardData?.getData("text/plain") ?? "") : selected))
        return;
      // Chrome then writes the event's data, and with none it leaves the clipboard alone.
      event.clipboardData?.clearData();
      event.preventDefault();
      if (event.type === "cut" && !isCustom) setTimeout(() => document.execCommand("delete"));
    });
  }

  /** @param {string} features */
  const dropsOpener = (features) =>
    /\bno(opener|referrer)\b(?!\s*=\s*(0|no|false))/i.test(features);

  /** @type {Record<string, (call: any, target: EventTarget | null) => unknown>} */
  const calls = {
    open: ({ url, target, features }) =>
      opensWindow(target) &&
      dropsOpener(features) &&
      openBehind(make("a", { href: url }), url, features),
    hold: ({ target }) => opensWindow(target) && hold(),
    pause: ({ target, features }) => !dropsOpener(features) && mayPause(target),
    link: (_, link) => link instanceof Element && divertLink(link, new MouseEvent("click")),
    form: (_, form) => form instanceof HTMLFormElement && divertForm(form, null),
    copy: ({ text }) => keepCopy(String(text)),
    passkey: () =>
      !isAffirmed("tabwire:has-authenticator") && ask({ kind: "passkey" }) && tell("passkey"),
  };

  /** @type {Record<string, (event: Event) => unknown>} */
  const listeners = {
    click: onClick,
    auxclick: onClick,
    submit: onSubmit,
    keydown: onPress,
    pointerdown: onPress,
    copy: onCopy,
    cut: onCopy,
    "tabwire:is-diverting": (event) => event.preventDefault(),
    "tabwire:call": (event) => {
      // Only a native field can carry an element from one world to another.
      const [call, element] =
        event instanceof FocusEvent
          ? [{ kind: event.detail ? "form" : "link" }, event.relatedTarget]
          : [JSON.parse(/** @type {CustomEvent} */ (event).detail), null];
      if (calls[call.kind]?.(call, element)) event.preventDefault();
    },
    "tabwire:has-held": (event) => held && event.preventDefault(),
    "tabwire:open-held": () => {
      const open = held;
      held = undefined;
      open?.();
    },
    "tabwire:release": () => (released.abort(), rewrites.disconnect()),
  };
  function listen() {
    for (const [type, listener] of Object.entries(listeners))
      addEventListener(type, listener, { capture: true, signal: released.signal });
  }
  // `document.open()` removes every listener.
  const rewrites = new MutationObserver(listen);
  rewrites.observe(document, { childList: true });
  listen();
}

/**
 * Lets the window open that this frame holds back, or only says whether there is one.
 * @param {boolean} opens
 * @returns {boolean}
 */
export function openHeldWindow(opens) {
  const type = opens ? "tabwire:open-held" : "tabwire:has-held";
  return !dispatchEvent(new Event(type, { cancelable: true }));
}
