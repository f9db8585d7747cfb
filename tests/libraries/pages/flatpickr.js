import flatpickr from "flatpickr";
import "flatpickr/dist/flatpickr.css";
import { render } from "./support/kit.js";

const $ = render(
  `<p><label>Start date <input id=a></label><p><label>End date <input id=b></label><p><label>Due date <input id=c></label>`,
);
const first = { defaultDate: "2026-05-01" };
const all = {
  start: flatpickr($("#a"), first),
  end: flatpickr($("#b"), { ...first, allowInput: true }),
  due: flatpickr($("#c"), { defaultDate: "01/05/2026", allowInput: true, dateFormat: "d/m/Y" }),
};

window.truth = () =>
  Object.fromEntries(
    Object.entries(all).map(([k, p]) => [
      k,
      p.selectedDates[0] ? p.formatDate(p.selectedDates[0], "Y-m-d") : null,
    ]),
  );
