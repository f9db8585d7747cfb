import { Calendar } from "fullcalendar";
import { render } from "./support/kit.js";

let clicked = null;
const calendar = new Calendar(render(`<div style="width:800px"></div>`)("div"), {
  initialDate: "2026-05-01",
  editable: true,
  height: 600,
  events: [{ id: "1", title: "Dentist", start: "2026-05-05" }],
  dateClick: (info) => (clicked = info.dateStr),
});
calendar.render();

window.truth = () => ({ start: calendar.getEventById("1").startStr, clicked });
