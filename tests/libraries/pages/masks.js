import IMask from "imask";
import Inputmask from "inputmask";
import { render } from "./support/kit.js";

const $ = render(
  `<p><label>Phone <input id=p></label><p><label>Amount <input id=a></label><p><label>Card <input id=c></label><p><label>Birth date <input id=d></label>`,
);
const phone = IMask($("#p"), { mask: "+{1} (000) 000-0000" });
const amount = IMask($("#a"), { mask: Number, scale: 2, radix: ",", thousandsSeparator: "." });
Inputmask("9999 9999 9999 9999").mask($("#c"));
Inputmask({ alias: "datetime", inputFormat: "dd/mm/yyyy", outputFormat: "yyyy-mm-dd" }).mask(
  $("#d"),
);

window.truth = () => ({
  phone: phone.unmaskedValue,
  amount: amount.typedValue,
  card: $("#c").inputmask.unmaskedvalue(),
  date: $("#d").inputmask.unmaskedvalue(),
});
