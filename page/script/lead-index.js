// The page's texts and attributes, kept between searches. What the page changes is only added, since
// an entry that is out of date is a false lead, and costs nothing but time.

import { isObserved, mutationCount } from "./changes.js";
import { eachWithSelf, setOf } from "./dom.js";
import { isWordless } from "./names.js";
import { CONTROL_ROLES, roleOf } from "./roles.js";
import { fold } from "./words.js";

/** These may be named by a label, their type or the text beside them, and not by their content. */
const NAMED_APART = setOf("button input label select textarea output meter progress");

/** These have no content to have a name from, and no picture. */
const BREAKS = new Set(["br", "wbr"]);

/** How much text before a text node may hold the start of a word that ends in it. */
const SEAM_LENGTH = 24;

/** After this many changes the index is made anew. */
const MAX_CHANGES = 500;

class LeadIndex {
  /**
   * Each text node, folded, after the end of the text before it.
   * @type {{node: Node, text: string}[]}
   */
  texts = [];
  /**
   * The elements that have each attribute value.
   * @type {Map<string, {text: string, elements: Element[]}>}
   */
  values = new Map();
  /**
   * What may fit any words.
   * @type {Node[]}
   */
  unknown = [];
  /** @type {Element[]} */
  wordlessLeaves = [];
  /**
   * The shadow trees that it covers.
   * @type {WeakSet<Node>}
   */
  trees = new WeakSet();
  /**
   * Subtrees that it has yet to take in.
   * @type {(Element | Document)[]}
   */
  added = [document];
  changeCount = 0;

  /** @param {Element | Document | ShadowRoot} root */
  addTree(root) {
    this.addTexts(root);
    eachWithSelf(root, (element, shadow) => {
      if (shadow) this.addTexts(shadow);
      this.addElement(element);
    });
  }

  /** @param {Node} root */
  addTexts(root) {
    this.trees.add(root);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node, seam = ""; (node = walker.nextNode());) {
      const data = /** @type {Text} */ (node).data.trim();
      if (!data) continue;
      const text = `${seam} ${fold(data)}`;
      this.texts.push({ node, text });
      seam = text.slice(-SEAM_LENGTH);
    }
  }

  /** @param {Element} element */
  addElement(element) {
    const tag = element.localName;
    // A form's fields shadow all that is asked of it below.
    if (NAMED_APART.has(tag) || element instanceof HTMLFormElement)
      return void this.unknown.push(element);
    if (BREAKS.has(tag)) return;
    for (const name of element.getAttributeNames()) {
      const isNamedApart = name === "aria-labelledby" || name === "contenteditable";
      if (isNamedApart || (name === "role" && CONTROL_ROLES.has(roleOf(element))))
        return void this.unknown.push(element);
      const value = element.getAttribute(name) ?? "";
      const known = this.values.get(value);
      if (known) known.elements.push(element);
      else this.values.set(value, { text: fold(value), elements: [element] });
    }
    if (!element.firstElementChild && isWordless(element.textContent ?? ""))
      this.wordlessLeaves.push(element);
  }
}

/** @type {LeadIndex | undefined} */
let index;

/** @param {Iterable<ShadowRoot>} shadows A page can attach one with no mutation. */
export function leadIndex(shadows) {
  mutationCount();
  const current = (index ??= new LeadIndex());
  for (const root of current.added.splice(0)) current.addTree(root);
  for (const root of shadows) if (!current.trees.has(root)) current.addTree(root);
  // A search that is the page's first reading starts the observing only as it ends.
  queueMicrotask(() => isObserved() || forgetLeads());
  return current;
}

export function forgetLeads() {
  index = undefined;
}

/** @param {MutationRecord} mutation */
export function outdateLeads({ target, addedNodes }) {
  if (index && (index.changeCount += 1 + addedNodes.length) > MAX_CHANGES) forgetLeads();
  // A word may now begin in an old node and end in a new one, so the place itself is a lead.
  index?.unknown.push(target, ...addedNodes);
  index?.added.push(...[...addedNodes].filter((node) => node instanceof Element));
}
