/* exported describeTarget */
/**
 * Names what is at a point, or else has the focus, such as `"Send" in "New message"`.
 * It gives labels, and never what a field holds.
 * @param {[number, number] | null} point
 * @returns {string}
 */
function describeTarget(point) {
  let [x, y] = point ?? [0, 0];
  /** @type {Element | null} */
  let element = null;
  /** @type {Document | ShadowRoot | null | undefined} */
  let root = document;
  while (root) {
    /** @type {Element | null} */
    const inner = point ? root.elementFromPoint(x, y) : root.activeElement;
    if (!inner || inner === element) break;
    element = inner;
    root = inner.shadowRoot ?? /** @type {HTMLIFrameElement} */ (inner).contentDocument;
    if (root && !inner.shadowRoot) {
      const { left, top } = inner.getBoundingClientRect();
      [x, y] = [x - left - inner.clientLeft, y - top - inner.clientTop];
    }
  }
  if (!element) return "";

  /** @param {Element | null | undefined} node */
  const text = (node) => /** @type {HTMLElement | null | undefined} */ (node)?.innerText?.trim();
  /** @param {Element} node */
  const label = (node) => {
    const ids = node.getAttribute("aria-labelledby")?.split(" ") ?? [];
    const named = ids.map((id) => text(node.ownerDocument.getElementById(id)) ?? "").join(" ");
    return named.trim() || node.getAttribute("aria-label");
  };
  /** @param {string | null | undefined} words */
  const quoted = (words) => {
    const letters = [...(words ?? "").slice(0, 400).replace(/\s+/g, " ").trim()];
    const shown = letters.length > 80 ? [...letters.slice(0, 79), "…"] : letters;
    return shown.length ? `"${shown.join("").toWellFormed()}"` : "";
  };

  const controls = "button, a, input, select, textarea, summary, label, [role], [contenteditable]";
  const control = /** @type {HTMLInputElement} */ (element.closest(controls) ?? element);
  const isField = control.matches("input, select, textarea, body") || control.isContentEditable;
  const name = quoted(
    label(control) ||
      text(control.labels?.[0]) ||
      (["submit", "button", "reset"].includes(control.type) && !text(control) && control.value) ||
      (!isField && text(control)) ||
      control.title ||
      control.placeholder ||
      control.querySelector("img")?.alt,
  );
  const parts =
    "dialog, [role=dialog], [role=alertdialog], form, section, fieldset, tr, [role=row]";
  let place = "";
  /** @param {Element} part */
  const heading = (part) =>
    part.matches("tr, [role=row]")
      ? [...part.children].find((cell) => text(cell))
      : part.querySelector("h1, h2, h3, legend");
  for (
    let part = control.closest(parts);
    part && !place;
    part = part.parentElement?.closest(parts) ?? null
  )
    place = quoted(label(part) || text(heading(part)));
  place ||= quoted(control.ownerDocument.title || document.title);
  const kind = /^(checkbox|radio|switch)$/.test(control.role ?? control.type)
    ? "a box"
    : "something";
  return [name || kind, place].filter(Boolean).join(" in ");
}
