import * as monaco from "monaco-editor/esm/vs/editor/edcore.main.js";
import "monaco-editor/esm/vs/basic-languages/javascript/javascript.contribution.js";
import { LONG_CODE, OLD_CODE, render, isLong } from "./support/kit.js";

self.MonacoEnvironment = { getWorker: () => new Worker("monaco.worker.js") };
const $ = render(`<div id=e style="height:300px;width:800px"></div>`);
const editor = monaco.editor.create($("#e"), {
  value: isLong ? LONG_CODE : OLD_CODE,
  language: "javascript",
  ariaLabel: "Code",
});

window.truth = () => ({ code: editor.getValue() });
