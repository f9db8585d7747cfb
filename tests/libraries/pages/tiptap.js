import { Editor } from "@tiptap/core";
import StarterKit from "@tiptap/starter-kit";
import { OLD_HTML, app } from "./support/kit.js";

const editor = new Editor({ element: app, extensions: [StarterKit], content: OLD_HTML });

window.truth = () => ({ text: editor.getText() });
