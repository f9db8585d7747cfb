import Swal from "sweetalert2";
import { render } from "./support/kit.js";

let answer = null;
render(`<button>Rename</button>`)("button").onclick = async () =>
  (answer = (
    await Swal.fire({
      title: "Rename the file",
      input: "text",
      inputLabel: "New name",
      showCancelButton: true,
    })
  ).value);

window.truth = () => ({ answer });
