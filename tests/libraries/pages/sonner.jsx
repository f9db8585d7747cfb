import { Toaster, toast } from "sonner";
import { mount } from "./support/react.jsx";

window.truth = () => ({ toasts: toast.getHistory().map((t) => t.title) });

mount(() => (
  <>
    <button onClick={() => toast.error("Card declined")}>Pay</button>
    <Toaster />
  </>
));
