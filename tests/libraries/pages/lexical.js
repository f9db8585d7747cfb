import { registerRichText } from "@lexical/rich-text";
import { $createParagraphNode, $createTextNode, $getRoot, createEditor } from "lexical";
import { render } from "./support/kit.js";

const editor = createEditor({ namespace: "case", onError: console.error });
editor.setRootElement(
  render(
    `<div contenteditable=true role=textbox aria-label=Message style="border:1px solid #888;min-height:150px"></div>`,
  )("div"),
);
registerRichText(editor);
editor.update(() =>
  $getRoot().append(
    ...["Old first.", "Old second."].map((t) => $createParagraphNode().append($createTextNode(t))),
  ),
);

window.truth = () => ({ text: editor.getEditorState().read(() => $getRoot().getTextContent()) });
