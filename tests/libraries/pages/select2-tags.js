import $ from "jquery";
import select2 from "select2";
import "select2/dist/css/select2.css";
import { render } from "./support/kit.js";

select2(window, $);
const field = (id) =>
  `<p style="height:150px"><select id=${id} multiple style="width:300px"><option selected>gamma<option>alpha</select>`;
render(field("free") + field("fixed"));
$("#free").select2({ tags: true });
$("#fixed").select2();
$(".select2-search__field").attr("aria-label", (at) => ["Tags", "Groups"][at]);

let saved = null;
$("button").on("click", () => (saved = $("#free").val().concat("|", $("#fixed").val()).join()));
window.truth = () => ({ saved, tags: $("#free").val().join() });
