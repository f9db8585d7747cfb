import Choices from "choices.js";
import "choices.js/public/assets/styles/choices.css";
import { COUNTRIES, render, options } from "./support/kit.js";

const $ = render(
  `<div style="width:360px"><label id=l for=c>Country</label><select id=c>${options(COUNTRIES)}</select></div>`,
);
const choices = new Choices($("#c"), { labelId: "l" });

window.truth = () => ({ country: choices.getValue(true) });
