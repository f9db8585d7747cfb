import init, { startPopup } from "./tabwire.js";

await init();
startPopup();
