import intlTelInput from "intl-tel-input/intlTelInputWithUtils";
import "intl-tel-input/build/css/intlTelInput.css";
import { render } from "./support/kit.js";

const $ = render(`<label for=p>Phone</label> <input id=p type=tel>`);
const tel = intlTelInput($("#p"), { initialCountry: "us" });

window.truth = () => ({ number: tel.getNumber(), country: tel.getSelectedCountryData().iso2 });
