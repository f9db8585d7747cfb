import { javascript } from "@codemirror/lang-javascript";
import { yaml } from "@codemirror/lang-yaml";
import { EditorView, basicSetup } from "codemirror";
import { LONG_CODE, OLD_CODE, app, isLong } from "./support/kit.js";

const view = new EditorView({
  doc: isLong ? LONG_CODE : OLD_CODE,
  parent: app,
  extensions: [
    basicSetup,
    location.search.includes("yaml") ? yaml() : javascript(),
    EditorView.contentAttributes.of({ "aria-label": "Code" }),
    EditorView.theme({ "&": { height: "300px" } }),
  ],
});

window.truth = () => ({ code: view.state.doc.toString() });
