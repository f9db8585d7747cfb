import { openPanel } from "./open-panel.js";
import init, { startPopup } from "./tabwire.js";

document.getElementById("open-panel")?.addEventListener("click", async () => {
  await openPanel((await chrome.windows.getCurrent()).id);
  close();
});

await init();
startPopup();
