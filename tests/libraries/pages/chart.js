import Chart from "chart.js/auto";
import { render } from "./support/kit.js";

const chart = new Chart(render(`<div style="width:600px"><canvas></canvas></div>`)("canvas"), {
  type: "bar",
  data: { labels: ["Jan", "Feb", "Mar"], datasets: [{ label: "Sales", data: [412, 977, 655] }] },
});

window.truth = () => ({ data: chart.data.datasets[0].data });
