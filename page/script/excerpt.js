// The items of a page, less the blocks that hold nothing of interest. Those are read on demand.

import { walk } from "./walk.js";

/** @import {Item} from "./item.js" */
/** @import {ParentStates} from "./walk.js" */

/** A page with no more items than this is read whole sooner than it is searched. */
const ALWAYS_READ = 500;
/** A page with so many elements has more. */
const MANY_ELEMENTS = 5000;

/** It lasts for one call, within which the page cannot change. */
export class Excerpt {
  /** @type {Item[]} */
  items;
  /** @type {Element[]} */
  skipped = [];
  /**
   * The blocks that were skipped just before each index of `items`.
   * @type {Map<number, Element[]>}
   */
  #gaps = new Map();
  /** @type {Map<Element, Item[]>} */
  #read = new Map();
  /** @type {ParentStates} */
  #parentStates = new Map();

  /**
   * @param {Node | undefined} root
   * @param {(block: Element) => boolean} isWanted
   * @param {{isAnywhere?: boolean}} [options] Whether blocks that are on screen may be left out too.
   */
  constructor(root, isWanted, { isAnywhere } = {}) {
    const isLarge = document.getElementsByTagName("*").length > MANY_ELEMENTS;
    this.items = walk(root, {
      isAnywhere,
      skipped: this.skipped,
      skips: (block, { items }) => {
        if ((!isLarge && items < ALWAYS_READ) || isWanted(block)) return false;
        if (!this.#gaps.has(items)) this.#gaps.set(items, []);
        this.#gaps.get(items)?.push(block);
        return true;
      },
    });
  }

  /**
   * All the items before one of `items`, from the nearest.
   * @param {number} index
   * @returns {Generator<Item>}
   */
  *before(index) {
    for (let at = index; at > 0; at--) {
      const gap = this.#gaps.get(at) ?? [];
      for (let last = gap.length - 1; last >= 0; last--)
        yield* this.#itemsIn(gap[last]).toReversed();
      yield this.items[at - 1];
    }
  }

  /**
   * All the items after one of `items`, and with -1 those of the whole page.
   * @param {number} index
   * @returns {Generator<Item>}
   */
  *after(index) {
    for (let at = index + 1; at <= this.items.length; at++) {
      for (const block of this.#gaps.get(at) ?? []) yield* this.#itemsIn(block);
      if (at < this.items.length) yield this.items[at];
    }
  }

  whole() {
    return this.skipped.length ? [...this.after(-1)] : this.items;
  }

  /** @param {Element} block */
  #itemsIn(block) {
    const items = this.#read.get(block) ?? walk(block, undefined, this.#parentStates);
    this.#read.set(block, items);
    return items;
  }
}
