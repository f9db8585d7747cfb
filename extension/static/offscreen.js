import init, { useClipboard } from "./tabwire.js";

const ready = init();

chrome.runtime.onMessage.addListener((request, _sender, respond) => {
  void ready.then(() => useClipboard(request)).then(respond);
  return true;
});
