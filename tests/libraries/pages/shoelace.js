import "@shoelace-style/shoelace/dist/components/checkbox/checkbox.js";
import "@shoelace-style/shoelace/dist/components/input/input.js";
import "@shoelace-style/shoelace/dist/components/option/option.js";
import "@shoelace-style/shoelace/dist/components/range/range.js";
import "@shoelace-style/shoelace/dist/components/select/select.js";
import "@shoelace-style/shoelace/dist/themes/light.css";
import { COUNTRIES, render } from "./support/kit.js";

const $ =
  render(`<div style="width:360px"><sl-input label=Name></sl-input><sl-select label=Country>${COUNTRIES.map((c) => `<sl-option value=${c}>${c}</sl-option>`).join("")}</sl-select>
<sl-range label=Volume value=20></sl-range><sl-checkbox>Agree</sl-checkbox></div>`);

window.truth = () => ({
  name: $("sl-input").value,
  country: $("sl-select").value,
  volume: $("sl-range").value,
  agree: $("sl-checkbox").checked,
});
