import Quill from "quill";
import "quill/dist/quill.snow.css";
import { OLD_HTML, render } from "./support/kit.js";

const quill = new Quill(render(`<div id=e style="height:200px">${OLD_HTML}</div>`)("#e"), {
  theme: "snow",
});

window.truth = () => ({ text: quill.getText() });
