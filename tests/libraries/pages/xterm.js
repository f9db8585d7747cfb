import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { app } from "./support/kit.js";

const terminal = new Terminal({ rows: 12 });
let sent = "";
terminal.open(app);
terminal.write("build 4711 passed\r\n$ ");
terminal.onData((data) => {
  sent += data;
  terminal.write(data.replace("\r", "\r\n$ "));
});

window.truth = () => ({ sent });
