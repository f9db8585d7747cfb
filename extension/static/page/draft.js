/**
 * Whether this frame holds text that may not have been sent, and the action would discard it.
 * @param {{x?: number, y?: number, isKey?: boolean}} action A click, Enter, or else leaving the page.
 * @returns {boolean}
 */
export function losesDraft({ x, y, isKey }) {
  /** @type {(element: Element) => ShadowRoot | null} */
  const shadowOf = (element) =>
    element instanceof HTMLElement ? chrome.dom.openOrClosedShadowRoot(element) : null;

  if (isKey || x !== undefined) {
    if (!isKey && window !== top) return false;
    /** @type {(root: DocumentOrShadowRoot) => Element | null} */
    const hitIn = (root) => (isKey ? root.activeElement : root.elementFromPoint(x ?? 0, y ?? 0));
    let control = null;
    for (let hit = hitIn(document); hit;) {
      control = hit.closest("a[href], [type=reset]") ?? control;
      const shadow = shadowOf(hit);
      const inner = shadow && hitIn(shadow);
      hit = inner === hit ? null : inner;
    }
    if (!control) return false;
    if (control instanceof HTMLAnchorElement) {
      const isInPage =
        control.href.includes("#") && control.href.split("#")[0] === location.href.split("#")[0];
      const isElsewhere = control.target === "_blank" || control.hasAttribute("download");
      if (isInPage || isElsewhere || !control.protocol.startsWith("http")) return false;
    }
  }

  /** @type {(element: Element) => boolean} */
  const isDraft = (element) => {
    if (!element.matches(":read-write")) return false;
    if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement))
      return Boolean(element.textContent?.trim()) && element.checkVisibility();
    if (!element.value.trim() || element.matches("[type=search], [role=searchbox]")) return false;
    if (element.value !== element.defaultValue) return true;
    // A script that keeps a field's state may set its default along with its value.
    const isLong = element.matches("textarea:not([role=combobox])");
    return (
      element.matches(":user-valid, :user-invalid, :focus") || (isLong && element.checkVisibility())
    );
  };
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (isDraft(element)) return true;
      const shadow = shadowOf(element);
      if (shadow) roots.push(shadow);
    }
  }
  return false;
}
