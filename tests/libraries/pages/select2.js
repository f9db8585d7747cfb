import $ from "jquery";
import select2 from "select2";
import "select2/dist/css/select2.css";
import { CITIES, COUNTRIES, render, options } from "./support/kit.js";

select2(window, $);
render(`<p><label for=c>Country</label> <select id=c style="width:300px">${options(COUNTRIES)}</select>
<p><label for=t>City</label> <select id=t style="width:300px"><option>City 1</option></select>`);
$("#c").select2();
const transport = ({ data }, done) =>
  void setTimeout(done, 200, {
    results: CITIES.filter((c) => c.includes(data.term))
      .slice(0, 20)
      .map((c) => ({ id: c, text: c })),
  });
$("#t").select2({ minimumInputLength: 2, ajax: { delay: 250, transport } });

window.truth = () => ({
  country: $("#c").select2("data")[0].text,
  city: $("#t").select2("data")[0].text,
});
