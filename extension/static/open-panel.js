/**
 * Chrome allows this only at once after the user's key or click, so it cannot wait for the WASM.
 * A browser with no side panel gets the same page in a window.
 * @param {number | undefined} windowId
 */
export function openPanel(windowId) {
  return chrome.sidePanel && windowId !== undefined
    ? chrome.sidePanel.open({ windowId })
    : chrome.windows.create({ url: "panel.html", type: "popup", width: 400, height: 800 });
}
