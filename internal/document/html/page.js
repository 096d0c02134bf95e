// The behaviour that report.html and the live page share.

import { listCharts, mountCharts } from "./chart.js";
import { queryAll } from "./dom.js";
import { handleKeyboardInput, handlePointerInput } from "./input.js";

/** Marks each table that is wider than the page, so that it shows a hint and takes the focus. */
function markScrollableTables() {
  for (const table of queryAll(".table")) {
    const isScrollable = table.scrollWidth > table.clientWidth + 1;
    table.classList.toggle("scrollable", isScrollable);
    table.tabIndex = isScrollable ? 0 : -1;
  }
}

/** Activates the blocks that were added to the page since the last call. */
export function mountBlocks() {
  mountCharts();
  markScrollableTables();
}

export function startPage() {
  mountBlocks();
  handlePointerInput();
  handleKeyboardInput();
  document.addEventListener("toggle", markScrollableTables, { capture: true });

  let drawnWidth = innerWidth;
  const redraw = () => {
    drawnWidth = innerWidth;
    for (const chart of listCharts()) chart.draw();
    markScrollableTables();
  };
  addEventListener("resize", () => innerWidth !== drawnWidth && redraw());
  // The browser may have restored the legend's checkboxes from its history.
  addEventListener("pageshow", () => {
    for (const chart of listCharts()) chart.updateLegend();
  });

  addEventListener("beforeprint", () => {
    const collapsed = queryAll("main details:not([open])");
    for (const details of collapsed) details.toggleAttribute("open", true);
    addEventListener("afterprint", () => collapsed.forEach((details) => details.toggleAttribute("open", false)), { once: true });
  });
}
