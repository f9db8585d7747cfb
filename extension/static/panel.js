import init, { startPanel } from "./tabwire.js";

await init();
startPanel();
