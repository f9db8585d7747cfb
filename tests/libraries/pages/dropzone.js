import Dropzone from "dropzone";
import "dropzone/dist/dropzone.css";
import { render } from "./support/kit.js";

Dropzone.autoDiscover = false;
const zone = new Dropzone(render(`<form class=dropzone></form>`)("form"), {
  url: "/upload",
  autoProcessQueue: false,
});

window.truth = () => ({ files: zone.getAcceptedFiles().map((f) => f.name) });
