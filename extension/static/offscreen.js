import init, { useClipboard } from "./tabwire.js";

const ready = init();

chrome.runtime.onMessage.addListener((request, sender, respond) => {
  // Only the worker may ask, and no script in a page.
  if (sender.tab) return;
  void ready.then(() => useClipboard(request)).then(respond);
  return true;
});
