// The tree as it is drawn: through shadow roots and slots.

/**
 * A form's fields shadow its own properties by their names, which could make a walk endless.
 * @param {object} prototype
 * @param {string} name
 * @returns {(node: Node) => any}
 */
function getter(prototype, name) {
  const get = Object.getOwnPropertyDescriptor(prototype, name)?.get;
  return (node) => get?.call(node);
}

/** @type {(node: Node) => Node | null} */
const firstChildOf = getter(Node.prototype, "firstChild");
/** @type {(node: Node) => Node | null} */
const nextSiblingOf = getter(Node.prototype, "nextSibling");
/** @type {(node: Node) => Node | null} */
export const domParentOf = getter(Node.prototype, "parentNode");
/** @type {(node: Node) => ShadowRoot | null} */
const openRootOf = getter(Element.prototype, "shadowRoot");
/** @type {(node: Node) => HTMLSlotElement | null} */
const slotOf = getter(Element.prototype, "assignedSlot");

/** @type {WeakMap<Element, ShadowRoot>} */
export const closedRoots = new WeakMap();

/** What we draw ourselves. */
export const OWN_ELEMENTS = "[data-tabwire-cursor],[data-tabwire-marks]";

/** In a document with no doctype, `:hover` on its own fits only links. */
export const HOVERED = ":hover:is(*)";

/** @param {Element} element */
export function shadowOf(element) {
  return openRootOf(element) ?? closedRoots.get(element);
}

/**
 * @param {Element} element
 * @param {(child: Node) => void} visit
 */
export function eachChild(element, visit) {
  if (element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length) return assigned.forEach((child) => visit(child));
  }
  const holder = shadowOf(element) ?? element;
  for (let child = firstChildOf(holder); child; child = nextSiblingOf(child)) visit(child);
}

/** @param {Element} element */
export function childrenOf(element) {
  /** @type {Node[]} */
  const children = [];
  eachChild(element, (child) => children.push(child));
  return children;
}

/**
 * @param {Node} node
 * @returns {Element | null}
 */
export function parentOf(node) {
  const parent = domParentOf(node);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const shadow = shadowOf(parent);
  if (!shadow) return parent;
  if (shadow.mode === "open" && node instanceof Element) return slotOf(node) ?? parent;
  if (shadow.mode === "open" && node instanceof Text) return node.assignedSlot ?? parent;
  const slots = [...shadow.querySelectorAll("slot")];
  return slots.find((slot) => slot.assignedNodes().includes(node)) ?? parent;
}

/**
 * The node itself if it is an element, and then its ancestors.
 * @param {Node | null} node
 * @returns {Generator<Element>}
 */
export function* lineage(node) {
  for (let at = node; at; at = parentOf(at)) if (at instanceof Element) yield at;
}

/**
 * Adds a node and its ancestors to a set that has those of its other members.
 * @param {Set<Node>} holders
 * @param {Node | null} node
 */
export function addLineage(holders, node) {
  for (let at = node; at && !holders.has(at); at = parentOf(at)) holders.add(at);
}

/**
 * `matches`, which a form's field of that name would shadow.
 * @param {Element} element
 * @param {string} selector
 */
export function isA(element, selector) {
  return Element.prototype.matches.call(element, selector);
}

/**
 * `getBoundingClientRect`, for the same reason.
 * @param {Element} element
 */
export function clientRectOf(element) {
  return Element.prototype.getBoundingClientRect.call(element);
}

/**
 * @param {Node | null} node
 * @param {string} selector
 */
export function nearest(node, selector) {
  return lineage(node).find((element) => isA(element, selector));
}

/**
 * @param {Node} outer
 * @param {Node | null} inner
 */
export function holds(outer, inner) {
  return outer === inner || lineage(inner).some((element) => element === outer);
}

/** @param {Node} node */
export function elementOf(node) {
  return node instanceof Element ? node : (parentOf(node) ?? document.documentElement);
}

/**
 * Every element below `root`, in shadow roots too.
 * @param {Element | Document | ShadowRoot} root
 * @returns {Generator<Element>}
 */
export function* descendants(root) {
  const own = root instanceof Element && shadowOf(root);
  if (own) yield* descendants(own);
  for (const element of root.querySelectorAll("*")) {
    yield element;
    const shadow = shadowOf(element);
    if (shadow) yield* descendants(shadow);
  }
}

/**
 * The same as `descendants`, several times faster.
 * @param {Element | Document | ShadowRoot} root
 * @param {(element: Element, shadow: ShadowRoot | undefined) => void} visit
 */
export function eachElement(root, visit) {
  const own = root instanceof Element && shadowOf(root);
  if (own) eachElement(own, visit);
  const all = root.querySelectorAll("*");
  for (let index = 0, count = all.length; index < count; index++) {
    const shadow = shadowOf(all[index]);
    visit(all[index], shadow);
    if (shadow) eachElement(shadow, visit);
  }
}

/** @type {typeof eachElement} The same, with `root` first if it is an element. */
export const eachWithSelf = (root, visit) => {
  if (root instanceof Element) visit(root, shadowOf(root));
  eachElement(root, visit);
};

/**
 * The text nodes below `root` that are not blank, in its own tree only.
 * @param {Node} root
 * @returns {Generator<Text>}
 */
export function* nonBlankTexts(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());)
    if (node instanceof Text && /\S/.test(node.data)) yield node;
}

/**
 * From the nearest.
 * @param {Element} element
 */
export function* siblingsBefore(element) {
  for (let at = element.previousElementSibling; at; at = at.previousElementSibling) yield at;
}

export function focusedElement() {
  let focused = document.activeElement;
  for (let inner = focused; inner; inner = shadowOf(inner)?.activeElement ?? null) focused = inner;
  return focused;
}

/**
 * @param {number} x
 * @param {number} y
 */
export function elementAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  for (;;) {
    const inner = hit && shadowOf(hit)?.elementFromPoint(x, y);
    if (!inner || !hit || inner === hit || !holds(hit, inner)) return hit;
    hit = inner;
  }
}

/**
 * Caches a function's results until the running script ends, as the page cannot change before that.
 * @template K, V
 * @param {(key: K) => V} compute
 * @returns {((key: K) => V) & {forget: () => void}}
 */
export function perCall(compute) {
  /** @type {Map<K, V>} */
  const known = new Map();
  const forget = () => known.clear();
  /** @param {K} key */
  const cached = (key) => {
    if (known.has(key)) return /** @type {V} */ (known.get(key));
    const value = compute(key);
    if (!known.size) queueMicrotask(forget);
    known.set(key, value);
    return value;
  };
  return Object.assign(cached, { forget });
}

/** @param {string} words */
export const setOf = (words) => new Set(words.split(" "));

/** @param {string | null | undefined} text */
export function squash(text) {
  // Soft hyphens and the like only say where a line may break.
  return (text ?? "")
    .replace(/[\xad\u200b\u2060]/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clip(text, length) {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).toWellFormed();
}

/**
 * A text in quotes, for a message.
 * @param {string} text
 * @param {number} length
 */
export function quote(text, length) {
  return JSON.stringify(clip(text, length));
}

/**
 * A text as part of a regular expression.
 * @param {string} text
 */
export function escapePattern(text) {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
}

/** @param {Element} element */
export function isFrame(element) {
  switch (element.localName) {
    case "iframe":
    case "frame":
      return true;
    case "object":
      return Boolean(Reflect.get(element, "contentWindow")) && !embedsMedia(element);
    case "embed":
      return element.hasAttribute("src") && !embedsMedia(element);
    default:
      return false;
  }
}

/** @param {Element} element An `<embed>` or `<object>`. */
function embedsMedia(element) {
  const type = element.getAttribute("type");
  if (type) return /^(image|audio|video)\//i.test(type);
  const source = element.getAttribute("src") ?? element.getAttribute("data") ?? "";
  return /^data:image|\.(svg|png|jpe?g|gif|webp|avif|mp[34]|webm|wav)([?#]|$)/i.test(source);
}

/**
 * Undefined for a sheet from another origin, which scripts cannot read.
 * @param {CSSStyleSheet | CSSGroupingRule} holder
 */
export function rulesOf(holder) {
  try {
    return holder.cssRules;
  } catch {
    return undefined;
  }
}

/** Chrome draws no frames for a hidden or loading page, or a cross-site frame that is out of view. */
const FRAME_TIMEOUT_MS = 120;
/** On a busy machine a frame is only late, and with it scroll events and all that they draw. */
const LATE_FRAME_TIMEOUT_MS = 3000;

/** Whether the last wait for a frame had to do without one. */
let hasMissedFrame = false;

/** Whether an inner document has been brought into the tab's view. */
let isInView = window === top;

/** @param {boolean} isSo */
export function assumeInView(isSo) {
  isInView = isSo || window === top;
}

/** @returns {Promise<void>} */
export function nextFrame() {
  const isDue = isInView && !document.hidden && document.readyState !== "loading";
  return new Promise((resolve) => {
    const onTimeout = () => resolve(void (hasMissedFrame ||= isDue));
    const isLong = isDue && !hasMissedFrame;
    const timer = setTimeout(onTimeout, isLong ? LATE_FRAME_TIMEOUT_MS : FRAME_TIMEOUT_MS);
    requestAnimationFrame(() => {
      hasMissedFrame = false;
      resolve(clearTimeout(timer));
    });
  });
}
