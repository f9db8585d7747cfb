import Sortable from "sortablejs";
import { TASKS, render } from "./support/kit.js";

const list = (id, names) =>
  `<ul id=${id} aria-label=${id} style="width:260px;min-height:60px;float:left">${names.map((n) => `<li data-id=${n} style="padding:12px;margin:6px;background:#eef">${n}</li>`).join("")}</ul>`;
const $ = render(list("todo", TASKS) + list("done", ["Foxtrot"]));
let moves = 0;
const [todo, done] = ["#todo", "#done"].map((id) =>
  Sortable.create($(id), { group: "board", animation: 150, onUpdate: () => moves++ }),
);

window.truth = () => ({ order: todo.toArray(), done: done.toArray(), moves });
