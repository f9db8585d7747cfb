import { AllCommunityModule, ModuleRegistry, createGrid } from "ag-grid-community";
import { ROWS, render } from "./support/kit.js";

ModuleRegistry.registerModules([AllCommunityModule]);
const api = createGrid(render(`<div style="height:450px;width:800px"></div>`)("div"), {
  rowData: ROWS,
  rowSelection: { mode: "multiRow" },
  getRowId: ({ data }) => String(data.id),
  columnDefs: [
    { field: "name", editable: true },
    { field: "amount", editable: true },
  ],
});

window.truth = () => ({
  third: api.getRowNode("3").data.name,
  sort: api
    .getColumnState()
    .filter((c) => c.sort)
    .map((c) => `${c.colId} ${c.sort}`),
  selected: api.getSelectedRows().map((r) => r.id),
  top: Array.from({ length: 5 }, (_, i) => api.getDisplayedRowAtIndex(i).data.name),
});
