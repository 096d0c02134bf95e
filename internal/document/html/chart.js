// A chart: a legend above panels that share an X axis.

import { drawCursor } from "./cursor.js";
import { createButton, createElement, queryAll } from "./dom.js";
import { formatTime } from "./format.js";
import { createSwatch, Panel } from "./panel.js";
import { fitLinearScale } from "./scale.js";
import { isScatter } from "./series.js";
import { hiddenNames, timeView } from "./view.js";

/** @import { ChartData, Cursor, Interval, LineStyle, Series, View } from "./view.js" */

/** @type {WeakMap<Element, Chart>} */
const chartsByFigure = new WeakMap();

export function listCharts() {
  return queryAll("figure").flatMap((figure) => chartsByFigure.get(figure) ?? []);
}

/** Creates and draws the chart of each figure that has none. */
export function mountCharts() {
  // Every figure gets its height before any is measured, so that the scroll position stays.
  const charts = queryAll("figure").filter((figure) => !chartsByFigure.has(figure)).map((figure) => new Chart(figure));
  for (const chart of charts) chart.draw();
}

export class Chart {
  /** @param {HTMLElement} figure holds the chart's data as JSON */
  constructor(figure) {
    chartsByFigure.set(figure, this);
    this.figure = figure;
    /** @type {ChartData} */
    this.data = JSON.parse(figure.querySelector("script")?.text ?? "");
    const allSeries = this.data.panels.flatMap(({ series }) => series);
    for (const series of allSeries) series.x = this.data.xArrays[series.xIndex];
    this.isTime = this.data.duration > 0;
    /** @type {View} */
    this.view = this.isTime ? timeView : {};
    this.panels = this.data.panels.map((data) => new Panel(this, data));

    this.checkboxes = this.data.legend.map(({ name }) => createElement("input", { type: "checkbox", value: name, autocomplete: "off", onchange: () => {
      if (!hiddenNames.delete(name)) hiddenNames.add(name);
      for (const chart of listCharts()) chart.draw();
    } }));
    this.resetButton = createButton("Reset zoom", () => this.setZoom(undefined), { className: "reset-zoom" });
    this.caption = createElement("figcaption", { className: "muted" });
    figure.classList.toggle("time-axis", this.isTime);
    figure.replaceChildren(
      createElement("div", { className: "legend" },
        ...this.data.legend.map((lineStyle, index) => createElement("label", {}, this.checkboxes[index], createSwatch(lineStyle), createElement("span", {}, lineStyle.name))),
        this.resetButton),
      createElement("div", { className: "panels" }, ...this.panels.map(({ element }) => element)),
      this.caption,
      createElement("p", { className: "hint muted" }, "Drag to zoom. Keys: ← → move, faster with Shift or Page Up and Page Down; + − zoom; 0 resets; Esc dismisses."));
  }

  /** Returns the X range of the visible series. @returns {Interval} */
  getFullInterval() {
    if (this.isTime) return { from: 0, to: this.data.duration };
    const values = this.panels.flatMap((panel) => [...panel.listVisibleSeries().flatMap(({ x }) => x), ...panel.data.marks.map(({ at }) => at)]);
    return values.length > 0 ? fitLinearScale(values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)), false) : { from: 0, to: 1 };
  }

  /** Returns the X range that is drawn. */
  getInterval() {
    const { zoom } = this.view, full = this.getFullInterval();
    return zoom && zoom.from < full.to ? zoom : full;
  }

  /**
   * @param {Series} series
   * @returns {LineStyle}
   */
  getLineStyle(series) {
    return this.data.legend.find(({ name }) => name === series.name) ?? { name: "", color: "#555b66", width: 1.3, dashes: "", isScatter: isScatter(series) };
  }

  /** Lists the charts that share this one's zoom and cursor. */
  listLinkedCharts() {
    return listCharts().filter(({ view }) => view === this.view);
  }

  /** @param {Interval | undefined} zoom is widened to a minimum length, and moved within the data */
  setZoom(zoom) {
    const full = this.getFullInterval(), fullLength = full.to - full.from;
    this.view.zoom = undefined;
    if (zoom) {
      const length = Math.max(zoom.to - zoom.from, this.isTime ? 4 * this.data.resolution : fullLength / 1000);
      const from = Math.max(full.from, Math.min((zoom.from + zoom.to - length) / 2, full.to - length));
      if (length < fullLength) this.view.zoom = { from, to: from + length };
    }
    this.view.cursor = undefined;
    for (const chart of this.listLinkedCharts()) chart.draw();
  }

  /** @param {Cursor | undefined} cursor */
  setCursor(cursor) {
    this.view.cursor = cursor;
    for (const chart of this.listLinkedCharts()) drawCursor(chart);
  }

  updateLegend() {
    for (const checkbox of this.checkboxes) checkbox.checked = !hiddenNames.has(checkbox.value);
  }

  draw() {
    const pixelWidth = Math.max(100, this.panels[0]?.area.clientWidth ?? 0);
    const { zoom } = this.view;
    this.updateLegend();
    this.resetButton.disabled = !zoom;
    this.caption.textContent = this.data.caption;
    if (zoom && this.isTime) this.caption.append(`; zoomed to ${formatTime(this.data, Math.round(zoom.from))} - ${formatTime(this.data, Math.round(zoom.to))}`);
    for (const panel of this.panels) panel.draw(pixelWidth);
    drawCursor(this);
  }
}
