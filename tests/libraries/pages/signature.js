import SignaturePad from "signature_pad";
import { render } from "./support/kit.js";

const pad = new SignaturePad(
  render(`<p>Sign below</p><canvas width=400 height=150 style="border:1px solid #888"></canvas>`)(
    "canvas",
  ),
);

window.truth = () => ({ strokes: pad.toData().map((s) => s.points.length) });
