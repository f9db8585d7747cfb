import { AllCommunityModule, ModuleRegistry, createGrid } from "ag-grid-community";
import { ROWS, render } from "./support/kit.js";

ModuleRegistry.registerModules([AllCommunityModule]);
const isWide = location.search.includes("wide");
const extras = Array.from({ length: isWide ? 10 : 0 }, (_, at) => ({
  headerName: `Extra ${at}`,
  valueGetter: ({ data }) => `${data.id}/${at}`,
}));
const rowData = isWide ? ROWS.slice(0, 70) : ROWS;
const api = createGrid(render(`<div style="height:450px;width:800px"></div>`)("div"), {
  rowData,
  pagination: isWide,
  paginationPageSize: 50,
  rowSelection: { mode: "multiRow" },
  getRowId: ({ data }) => String(data.id),
  columnDefs: [
    { field: "name", editable: true, pinned: isWide },
    { field: "amount", editable: true },
    ...extras,
  ],
});

window.allRows = () =>
  rowData.map((data) => ({
    Name: data.name,
    Amount: String(data.amount),
    ...Object.fromEntries(extras.map((extra) => [extra.headerName, extra.valueGetter({ data })])),
  }));

window.truth = () => ({
  third: api.getRowNode("3").data.name,
  sort: api
    .getColumnState()
    .filter((c) => c.sort)
    .map((c) => `${c.colId} ${c.sort}`),
  selected: api.getSelectedRows().map((r) => r.id),
  top: Array.from({ length: 5 }, (_, i) => api.getDisplayedRowAtIndex(i).data.name),
});
