/**
 * Removes the frames that other extensions have put into the page, such as a password manager's
 * menu. Chrome refuses the debugger for as long as one is there.
 * @returns {void}
 */
export function removeForeignFrames() {
  // The PDF viewer is such a frame, and one that Chrome does let us attach beside.
  if (document.contentType === "application/pdf") return;

  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (!(element instanceof HTMLElement)) continue;
      const shadow = chrome.dom.openOrClosedShadowRoot(element);
      if (shadow) roots.push(shadow);
      const source = element.getAttribute("src") ?? element.getAttribute("data");
      const isFrame = element.matches("iframe, frame, embed, object");
      if (isFrame && source?.startsWith("chrome-extension:")) element.remove();
    }
  }
}
