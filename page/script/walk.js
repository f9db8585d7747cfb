// Turns what is drawn into items, one for each line of a snapshot. It runs on every element of a
// page, so whatever can wait until an item is shown is left to describe.js.

import { noteShadow } from "./changes.js";
import { condense, HANDLING_CURSORS, MAX_CARD_ITEMS } from "./condense.js";
import { listened } from "./discovery.js";
import { elementOf, isA, isFrame, OWN_ELEMENTS, parentOf, setOf, shadowOf } from "./dom.js";
import { eachDrawnChild } from "./drawn.js";
import { isGutter } from "./editor-text.js";
import { mayGenerate, uncountedText } from "./generated.js";
import { gapBefore, newItem } from "./item.js";
import { isPartialFeed } from "./partial.js";
import { absorbsText, hasLineOfItsOwn, isMerePart, isTwin, standsIn } from "./parts.js";
import { CONTROL_ROLES, isDropDown, isLabelled, roleOf } from "./roles.js";
import { areasOf } from "./shapes.js";
import { isAssistiveSwitch, standInFor } from "./stand-ins.js";
import {
  conceals,
  currentView,
  escapeesOf,
  isConcealed,
  isPlainlyVisible,
  isReachedByLabel,
  isShown,
  isStyledAway,
  scrolls,
} from "./visibility.js";

/** @import {Inset, Item} from "./item.js" */
/** @import {View} from "./visibility.js" */

const OPAQUE_TAGS = setOf(
  "input textarea iframe frame img video audio canvas progress meter object embed",
);
/** @type {Text[]} */
const NO_BLANKS = [];
const MAX_BLANKS = 16;

/**
 * Lets a walk pass over blocks that are off screen. The items that it does give are as in a whole
 * walk, but for their `before`.
 * @typedef {object} Pruning
 * @property {(block: Element, count: {items: number, controls: number, characters: number}) => boolean} skips
 * @property {Element[]} skipped Filled by the walk.
 * @property {boolean} [isAnywhere] Whether blocks on screen count too, which saves measuring them.
 */

/**
 * What a walk inherits from the parent of its root, or null if that is concealed. Walks that follow
 * each other with no change to the page may share these.
 * @typedef {Map<Element | null, {view: View, cursor: string, showsText: boolean} | null>} ParentStates
 */

/**
 * The items in and below `root`, in the page's order.
 * @param {Node} [root]
 * @param {Pruning} [pruning]
 * @param {ParentStates} [parentStates]
 */
export function walk(root = document.documentElement, pruning, parentStates = new Map()) {
  if (!root?.isConnected) return [];
  const parent = parentOf(root);
  if (!parentStates.has(parent)) parentStates.set(parent, inheritedFrom(parent));
  const inherited = parentStates.get(parent);
  if (!inherited) return root instanceof Element ? walkEscapees(root) : [];
  const walker = new Walker(inherited, pruning);
  walker.visit(root);
  return walker.items;
}

/** @param {Element} root Its parent is concealed. */
function walkEscapees(root) {
  const walker = new Walker({ view: currentView(), cursor: "auto", showsText: true }, undefined);
  (isConcealed(root) ? escapeesOf(root) : [root]).forEach(walker.visit);
  return walker.items;
}

/** @param {Element | null} parent */
function inheritedFrom(parent) {
  const view = currentView();
  if (isConcealed(parent, view)) return null;
  const { cursor, visibility } = parent
    ? getComputedStyle(parent)
    : { cursor: "auto", visibility: "visible" };
  return { view, cursor, showsText: visibility === "visible" };
}

class Walker {
  /** @type {Item[]} */
  items = [];
  /** @type {Item | null} */
  parent = null;
  /**
   * The open items that take the text inside them as their name.
   * @type {Item[]}
   */
  absorbers = [];
  /**
   * The text item that more text would join.
   * @type {Item | null}
   */
  run = null;
  /**
   * The white space since the last text, if a gap follows that.
   * @type {Text[] | undefined}
   */
  gap;
  isOnScreen = true;
  isInLabel = false;
  controlCount = 0;
  characterCount = 0;
  /** Nothing is skipped before these counts, which `condense` needs for the open elements. */
  certainAt = { items: 0, controls: 0 };

  /**
   * @param {{view: View, cursor: string, showsText: boolean}} inherited
   * @param {Pruning | undefined} pruning
   */
  constructor({ view, cursor, showsText }, pruning) {
    this.view = view;
    this.cursor = cursor;
    this.showsText = showsText;
    this.pruning = pruning;
  }

  /** @param {Node} node */
  visit = (node) => {
    if (node instanceof Element) this.visitElement(node);
    else if (node instanceof Text && this.showsText) this.visitText(node);
  };

  /** @param {Text} node */
  visitText(node) {
    const data = node.data;
    const gap = this.gap;
    if (!/\S/.test(data)) {
      if (data && (gap?.length ?? 0) < MAX_BLANKS) this.gap = gap ? [...gap, node] : [node];
      return;
    }
    this.characterCount += data.length;
    if (gap) gapBefore.set(node, gap);
    else gapBefore.delete(node);
    this.gap = undefined;
    if (this.run && !this.run.texts.length) this.run.node = node;
    for (const item of this.takersOf(node)) {
      item.texts.push(node);
      item.text += gap ? ` ${data}` : data;
    }
  }

  /**
   * @param {Element} element
   * @param {Inset["pseudo"]} pseudo
   */
  visitGenerated(element, pseudo) {
    const text = uncountedText(element, pseudo);
    if (text === undefined) return;
    const hasGap = Boolean(this.gap);
    this.gap = undefined;
    for (const item of this.takersOf(element)) {
      (item.insets ??= []).push({ at: item.texts.length, element, pseudo, hasGap });
      item.text += hasGap ? ` ${text}` : text;
    }
  }

  /**
   * The items that a text goes to.
   * @param {Node} node
   */
  takersOf(node) {
    if (this.run) return [this.run];
    if (this.absorbers.length) return this.absorbers;
    const run = (this.run = this.add(node, "text"));
    run.isSilent = this.isInLabel;
    return [run];
  }

  /**
   * A node has one item, so generated text that stands alone joins the one of its element.
   * @param {Element} element
   * @param {number} start Where its descendants begin.
   */
  joinGenerated(element, start) {
    const own = this.items.slice(start).filter(({ node }) => node === element);
    const owner = this.parent?.node === element ? this.parent : own.shift();
    if (!owner) return;
    for (const item of own) {
      owner.insets = [...(owner.insets ?? []), ...(item.insets ?? [])];
      owner.text += ` ${item.text}`;
      this.items.splice(this.items.lastIndexOf(item), 1);
      if (this.run === item) this.run = null;
    }
  }

  /**
   * @param {Node} node
   * @param {string} role
   */
  add(node, role) {
    const item = newItem(node, role);
    item.parent = this.parent;
    item.before = this.items.at(-1);
    item.isOnScreen = this.isOnScreen;
    this.items.push(item);
    this.run = null;
    return item;
  }

  /** @param {Element} element */
  visitElement(element) {
    const tag = element.localName;
    if (tag === "br") return this.breakText();
    if (tag === "area") return;
    const style = getComputedStyle(element);
    const display = style.display;
    if (display === "none") return;
    const isBlock = display !== "inline" && display !== "contents";
    // A block that turns out to be concealed would not have ended a run of text.
    const isAsked = isBlock && this.pruning?.isAnywhere && !this.run;
    if (isAsked && this.skips(element)) return this.breakText();
    let showsText = true;
    if (!isPlainlyVisible(element)) {
      if (display !== "contents" && !element.checkVisibility()) return;
      if (style.opacity === "0" && !isStyledAway(element)) return this.visitUnseen(element);
      showsText = style.visibility === "visible";
    }
    const { cursor, isOnScreen, showsText: showedText, isInLabel, certainAt } = this;
    let [isScrollable, isFeed] = [false, false];
    if (isBlock) {
      const box = element.getBoundingClientRect();
      if (conceals(element, style, box, this.view) && !isReachedByLabel(element)) {
        this.visitUnseen(element);
        return escapeesOf(element).forEach(this.visit);
      }
      const { width, height } = this.view;
      this.isOnScreen = box.bottom > 0 && box.top < height && box.right > 0 && box.left < width;
      if (!this.isOnScreen && !isAsked && this.skips(element)) {
        this.isOnScreen = isOnScreen;
        return this.breakText();
      }
      if (isGutter(element)) return void (this.isOnScreen = isOnScreen);
      isFeed =
        this.isOnScreen &&
        box.height > height * 2 &&
        !this.parent?.isFeed &&
        isPartialFeed(element);
      isScrollable = this.isOnScreen && tag !== "html" && tag !== "pre" && scrolls(element, style);
      this.breakText();
    }
    this.cursor = style.cursor;
    this.showsText = showsText;

    const role = showsText ? this.roleFor(element) : "";
    const isHandled = showsText && !CONTROL_ROLES.has(role) && this.isHandled(element, cursor);
    if (role || isHandled || isScrollable || isFeed) {
      const unnamed = isHandled && tag === "a" ? "link" : "generic";
      const isOperated = isHandled && !(tag === "a" && !role);
      const item = Object.assign(this.add(element, role || unnamed), { isScrollable, isFeed });
      this.visitItem(item, element, style, display, isOperated);
    } else {
      this.visitPlain(element, style, display, isBlock);
    }

    if (tag === "img" && showsText && element.hasAttribute("usemap")) this.visitAreas(element);

    if (isBlock || this.isInLabel !== isInLabel) this.breakText();
    this.cursor = cursor;
    this.isOnScreen = isOnScreen;
    this.showsText = showedText;
    this.isInLabel = isInLabel;
    this.certainAt = certainAt;
  }

  /**
   * Adds an invisible control that is operated through something visible, as an editor's input is.
   * @param {Element} element
   */
  visitUnseen(element) {
    const inner = element.childElementCount <= 2 ? element.firstElementChild : null;
    const control = [element, inner].find(
      (part) => part && (standInFor(part) || isAssistiveSwitch(part)),
    );
    if (!control || !isShown(control)) return;
    this.add(control, roleOf(control)).isControl = true;
    this.controlCount++;
  }

  /** @param {Element} block */
  skips(block) {
    const { pruning, items, controlCount, characterCount } = this;
    if (!pruning || this.absorbers.length || this.isInLabel) return false;
    if (items.length < this.certainAt.items || controlCount < this.certainAt.controls) return false;
    const isSkipped = pruning.skips(block, {
      items: items.length,
      controls: controlCount,
      characters: characterCount,
    });
    if (isSkipped) pruning.skipped.push(block);
    return isSkipped;
  }

  /**
   * Skips nothing until so many more items and controls have come.
   * @param {number} items
   * @param {number} controls
   */
  demand(items, controls) {
    if (!this.pruning) return;
    this.certainAt = {
      items: Math.max(this.certainAt.items, this.items.length + items),
      controls: Math.max(this.certainAt.controls, this.controlCount + controls),
    };
  }

  breakText() {
    this.run = null;
    this.gap = NO_BLANKS;
  }

  /** @param {Element} element */
  roleFor(element) {
    if (element instanceof HTMLLabelElement && element.control) {
      const control = element.control;
      if (standsIn(element, control)) return roleOf(control);
      this.breakText();
      this.isInLabel = !isLabelled(control) && hasLineOfItsOwn(control);
    }
    const role = roleOf(element);
    if (this.absorbers.length && !CONTROL_ROLES.has(role) && role !== "heading") return "";
    return role || (!this.absorbers.length && isLabelled(element) ? "generic" : "");
  }

  /**
   * Whether only a listener, a cursor or the like shows that it can be operated.
   * @param {Element} element
   * @param {string} outerCursor
   */
  isHandled(element, outerCursor) {
    const isListened = listened.has(element);
    const hasCursor = this.cursor !== outerCursor && HANDLING_CURSORS.has(this.cursor);
    if (!isListened && !hasCursor && !element.hasAttributes()) return false;
    const isMarked =
      element.getAttribute("draggable") === "true" || element.getAttribute("tabindex") === "0";
    if (!isListened && !hasCursor && !isMarked) return false;
    if (element instanceof HTMLLabelElement && element.control) return false;
    if (element === document.body || element === document.documentElement) return false;
    const isDrawing = !isListened && element instanceof SVGElement;
    if (isDrawing && getComputedStyle(element).pointerEvents === "none") return false;
    const isInControl = this.isInLabel || this.absorbers.some((item) => item.isControl);
    if ((isInControl && !isListened) || isA(element, OWN_ELEMENTS)) return false;
    const outer = this.absorbers.findLast((item) => item.isControl);
    return !outer || !isMerePart(element, elementOf(outer.node));
  }

  /**
   * @param {Element} element
   * @param {CSSStyleDeclaration} style
   * @param {string} display
   * @param {boolean} isBlock
   */
  visitPlain(element, style, display, isBlock) {
    const start = this.items.length;
    if (isBlock) this.demand(2, 0);
    this.visitChildren(element, style, display);
    // The ref then belongs to the element, and survives when its text node is replaced.
    const only = this.items.length === start + 1 && this.items[start];
    if (isBlock && only && only.node instanceof Text && element !== document.body) {
      only.node = element;
    }
  }

  /**
   * @param {Item} item
   * @param {Element} element
   * @param {CSSStyleDeclaration} style
   * @param {string} display
   * @param {boolean} isHandled
   */
  visitItem(item, element, style, display, isHandled) {
    const role = item.role;
    const [start, controlsBefore] = [this.items.length, this.controlCount];
    // `condense` asks whether there are several items, or for a card many and a control.
    this.demand(isHandled ? MAX_CARD_ITEMS + 1 : 2, Number(isHandled));
    item.isControl = isHandled || CONTROL_ROLES.has(role);
    const absorbs = absorbsText(element, role);
    const outerAbsorbers = this.absorbers;
    if (absorbs) this.absorbers = [...outerAbsorbers, item];
    this.parent = item;
    if (element instanceof HTMLSelectElement) this.visitOptions(element, item);
    else if (!OPAQUE_TAGS.has(element.localName) && !isFrame(element))
      this.visitChildren(element, style, display);
    this.parent = item.parent;
    this.absorbers = outerAbsorbers;
    this.run = null;
    const holdsControls = this.controlCount > controlsBefore;
    if (!absorbs)
      condense(item, this.items, start, { isHandled, holdsControls, cursor: this.cursor });
    if (absorbs && this.items.length === start + 1 && isTwin(this.items[start], item)) {
      this.items[start].isSilent = true;
    }
    item.isLeaf = this.items.length === start;
    if (item.isControl) this.controlCount++;
  }

  /**
   * @param {Element} element
   * @param {CSSStyleDeclaration} style
   * @param {string} display
   */
  visitChildren(element, style, display) {
    const shadow = shadowOf(element);
    if (shadow && isA(element, OWN_ELEMENTS)) return;
    if (shadow) noteShadow(shadow);
    if (!mayGenerate(element)) return eachDrawnChild(element, style, display, this.visit);
    const start = this.items.length;
    this.visitGenerated(element, "::before");
    const hasLead = this.items.length > start;
    eachDrawnChild(element, style, display, this.visit);
    const end = this.items.length;
    this.visitGenerated(element, "::after");
    if (hasLead || this.items.length > end) this.joinGenerated(element, start);
  }

  /**
   * @param {HTMLSelectElement} select
   * @param {Item} owner
   */
  visitOptions(select, owner) {
    for (const [index, option] of [...select.options].entries()) {
      if (getComputedStyle(option).display === "none") continue;
      const item = this.add(option, "option");
      item.text = option.label;
      item.isControl = true;
      // A long list must not crowd the rest of the screen out of the first part.
      item.isOnScreen = owner.isOnScreen && index < (isDropDown(select) ? 12 : 40);
    }
  }

  /** @param {Element} image */
  visitAreas(image) {
    for (const area of areasOf(image)) {
      this.add(area, "link").isControl = true;
      this.controlCount++;
    }
  }
}
