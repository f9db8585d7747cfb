import Tagify from "@yaireo/tagify";
import "@yaireo/tagify/dist/tagify.css";
import { render } from "./support/kit.js";

const $ = render(`<label for=t>Tags</label> <input id=t style="width:400px">`);
const tags = new Tagify($("#t"));

window.truth = () => ({ tags: tags.value.map((t) => t.value) });
