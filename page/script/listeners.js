// Runs in the page's own world, whose listeners no other can see.

/**
 * The elements in shadow trees that have a listener of one of these types.
 * @this {(target: EventTarget) => Record<string, unknown>} The console's `getEventListeners`.
 * @param {string[]} types
 * @param {ShadowRoot[]} closedRoots
 */
export function listenersInShadows(types, ...closedRoots) {
  const found = [];
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document, ...closedRoots];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot instanceof ShadowRoot) roots.push(element.shadowRoot);
      const listeners = root === document ? {} : this(element);
      if (types.some((type) => type in listeners)) found.push(element);
    }
  }
  return found;
}
