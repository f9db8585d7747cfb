// What scripts cannot see, and the host finds for them: closed shadow roots and listeners.

import { noteShadow, shadowRoots } from "./changes.js";
import { closedRoots, eachElement, eachWithSelf, isA, setOf } from "./dom.js";
import { POINTER_EVENTS } from "./pointer-events.js";

/** The most elements that the host is asked about at once, unless they look like shadow hosts. */
const MAX_PLAIN_SUSPECTS = 400;
const MAX_SUSPECTS = 3000;
const MAX_UNSCANNED = 1000;
const MAX_TREES = 400;
const FEW_TREES = 12;

/** @type {Node[]} */
let fewTrees = [];

const HOST_TAGS = setOf(
  "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span",
);

/** @type {WeakSet<Node>} */
export const listened = new WeakSet();

/** @type {Set<Element | Document | ShadowRoot>} */
const unscanned = new Set([document]);

let mayLackShadows = false;

/** @type {WeakSet<Element>} */
let cleared = new WeakSet();

/** @param {Element | Document | ShadowRoot} root */
export function scanLater(root) {
  if (unscanned.size >= MAX_UNSCANNED || root === document) {
    unscanned.clear();
    unscanned.add(document);
  } else if (!unscanned.has(document)) unscanned.add(root);
}

/** For when the page has made a closed shadow root, which may be on an element that had none. */
export function suspectAll() {
  cleared = new WeakSet();
  scanLater(document);
}

/** For when the page has made an open shadow root, which takes no mutation. */
export function doubtShadows() {
  mayLackShadows = true;
}

/** All the shadow trees in the page. */
export function shadowTrees() {
  for (const root of mayLackShadows ? [document] : unscanned)
    eachWithSelf(root, (_, shadow) => shadow && noteShadow(shadow));
  mayLackShadows = false;
  return [...shadowRoots()];
}

export function hasUnscanned() {
  return unscanned.size > 0;
}

/**
 * The roots of the trees that may have new listeners, and then the elements that may hide a closed
 * shadow root and have not been asked about.
 * @param {boolean} knowsListeners Whether those that scripts have added are known. No tree is then given.
 * @returns {Node[]}
 */
export function takeSuspects(knowsListeners) {
  /** @type {Element[][]} */
  const [likely, plain] = [[], []];
  /** @type {Set<Node>} */
  const trees = new Set([document]);
  /** @type {(element: Element, shadow: ShadowRoot | undefined) => void} */
  const consider = (element, shadow) => {
    if (shadow) {
      trees.add(shadow);
      return noteShadow(shadow);
    }
    const tag = element.localName;
    const isCustom = !HOST_TAGS.has(tag);
    if ((isCustom && !String(tag).includes("-")) || cleared.has(element)) return;
    if (!isCustom && !looksLikeHost(element)) plain.push(element);
    else if (!element.hasAttribute("data-tabwire-cursor")) likely.push(element);
  };
  for (const root of unscanned) {
    trees.add(root.getRootNode());
    eachWithSelf(root, consider);
  }
  if (knowsListeners) learn([...unscanned, ...[...trees].slice(1)].flatMap(withInlineListeners));
  unscanned.clear();
  const suspects = likely.concat(plain.length > MAX_PLAIN_SUSPECTS ? [] : plain);
  if (suspects.length > MAX_SUSPECTS) scanLater(document);
  suspects.length = Math.min(suspects.length, MAX_SUSPECTS);
  for (const element of suspects) cleared.add(element);
  // A listener may come with no change to its tree, so a few trees are looked at every time.
  fewTrees = [...new Set([...trees, ...fewTrees])]
    .filter((tree) => tree.isConnected)
    .slice(0, MAX_TREES);
  const roots = fewTrees;
  fewTrees = fewTrees.slice(0, FEW_TREES);
  return knowsListeners ? suspects : [...roots, ...suspects];
}

/** @param {Node} root */
function withInlineListeners(root) {
  const selector = POINTER_EVENTS.map((type) => `[on${type}]`).join();
  if (!(root instanceof Element))
    return root instanceof Document || root instanceof ShadowRoot
      ? [...root.querySelectorAll(selector)]
      : [];
  const inner = [...Element.prototype.querySelectorAll.call(root, selector)];
  return isA(root, selector) ? [root, ...inner] : inner;
}

/**
 * A host's own children are not drawn unless a slot takes them, so it seldom has any.
 * @param {Element} element
 */
function looksLikeHost(element) {
  const first = element.firstElementChild;
  if (first) return first.hasAttribute("slot");
  return (
    !element.textContent?.trim() &&
    element.checkVisibility() &&
    element.getBoundingClientRect().height > 0
  );
}

/**
 * The elements with the tag and class of one in a sample, as far as `most` allows, rare kinds first.
 * @param {Node[]} sample
 * @param {number} most
 */
export function resembling(sample, most) {
  /** @param {Element} element */
  const kindOf = (element) =>
    `${element.localName} ${Element.prototype.getAttribute.call(element, "class")}`;
  const elements = sample.filter((node) => node instanceof Element);
  const kinds = new Map(elements.map((one) => [kindOf(one), /** @type {Element[]} */ ([])]));
  const tags = new Set(elements.map((one) => one.localName));
  eachElement(document, (element) => {
    if (tags.has(element.localName) && !listened.has(element))
      kinds.get(kindOf(element))?.push(element);
  });
  const groups = [...kinds.values()].sort((one, other) => one.length - other.length);
  return groups.filter((group) => (most -= group.length) >= 0).flat();
}

/** @param {Node[]} nodes Closed shadow roots, and elements that listen for the pointer. */
export function learn(nodes) {
  for (const node of nodes) {
    if (node instanceof ShadowRoot) {
      if (node.mode === "closed") closedRoots.set(node.host, node);
      noteShadow(node);
      scanLater(node);
    } else if (node) listened.add(node);
  }
}
