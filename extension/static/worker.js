// Chrome loses the event that woke a worker unless its listener is added in the first turn, and
// never starts a worker that awaits at the top level. So events queue here until the WASM runs.
import { openPanel } from "./open-panel.js";
import init, { onEvent, startWorker } from "./tabwire.js";

const MAX_QUEUED = 10_000;

const events = {
  alarm: chrome.alarms.onAlarm,
  cdp: chrome.debugger.onEvent,
  debuggerDetached: chrome.debugger.onDetach,
  downloadChanged: chrome.downloads.onChanged,
  downloadCreated: chrome.downloads.onCreated,
  navigationCommitted: chrome.webNavigation.onCommitted,
  navigationFailed: chrome.webNavigation.onErrorOccurred,
  navigationStarted: chrome.webNavigation.onBeforeNavigate,
  notificationClicked: chrome.notifications.onClicked,
  pageReported: chrome.runtime.onMessage,
  popupConnected: chrome.runtime.onConnect,
  startup: chrome.runtime.onStartup,
  tabActivated: chrome.tabs.onActivated,
  tabCreated: chrome.tabs.onCreated,
  tabOpenedByPage: chrome.webNavigation.onCreatedNavigationTarget,
  tabRemoved: chrome.tabs.onRemoved,
  tabReplaced: chrome.tabs.onReplaced,
  tabUpdated: chrome.tabs.onUpdated,
  windowFocused: chrome.windows.onFocusChanged,
};

/** @type {Parameters<typeof onEvent>[] | null} */
let queue = [];

/** @type {(name: string) => (...args: unknown[]) => undefined} */
const listenerFor =
  (name) =>
  (...args) => {
    if (!queue) onEvent(name, args[0], args[1], args[2]);
    else if (queue.length < MAX_QUEUED) queue.push([name, args[0], args[1], args[2]]);
  };

for (const [name, event] of Object.entries(events)) event.addListener(listenerFor(name));

// A page's own request is left out, since the gate has a stopped form sent again.
chrome.webRequest.onErrorOccurred.addListener(listenerFor("requestFailed"), {
  urls: ["http://*/*", "https://*/*"],
  types: ["xmlhttprequest", "sub_frame"],
});

chrome.commands.onCommand.addListener((_name, tab) => void openPanel(tab?.windowId));

async function start() {
  // After an upgrade, this cached script no longer fits the WASM in the folder.
  /** @type {{ version: string }} */
  const onDisk = await (await fetch("manifest.json")).json();
  if (onDisk.version !== chrome.runtime.getManifest().version) return chrome.runtime.reload();

  await init();
  await startWorker();
  for (const event of queue ?? []) onEvent(...event);
  queue = null;
}

void start();
