// The cursor: a line through every panel, readings in each heading, and a readout for the panel that has it.

import { createButton, createElement } from "./dom.js";
import { formatElapsed, formatNumber, formatReading, formatTime, minute } from "./format.js";
import { createSwatch } from "./panel.js";
import { getPosition } from "./scale.js";
import { findMaximum, isScatter, listIndices } from "./series.js";
import { timeActions } from "./view.js";

/**
 * @import { Chart } from "./chart.js"
 * @import { Panel } from "./panel.js"
 * @import { Cursor, Interval, Series } from "./view.js"
 */

/**
 * Returns the seconds that the cursor covers: a whole number of values, and at least a pixel.
 * @param {Chart} chart
 * @param {number} xPerPixel
 */
export function computeCursorWidth({ data: { resolution } }, xPerPixel) {
  return resolution * Math.ceil(xPerPixel / resolution);
}

/** @param {Chart} chart */
export function drawCursor(chart) {
  const { cursor } = chart.view;
  chart.figure.querySelector(".readout")?.remove();
  chart.figure.classList.toggle("pointing", cursor !== undefined && chart.isTime);
  if (!cursor) return;

  const width = computeCursorWidth(chart, cursor.xPerPixel);
  const from = width * Math.floor(cursor.x / width);
  const interval = { from, to: from + width };
  const position = getPosition(chart.getInterval(), cursor.x);
  chart.figure.style.setProperty("--cursor-share", String(position));
  for (const panel of chart.panels) {
    if (chart.isTime) drawHeadingReadings(panel, interval);
    if (panel.data.title !== cursor.panelTitle) continue;

    const readout = createElement("div", { className: "readout", role: "status" },
      cursor.isPinned && createButton("×", () => chart.setCursor(undefined), { className: "close", ariaLabel: "Dismiss the values" }),
      ...(chart.isTime ? describeTime(panel, cursor, interval) : describeNearestPoint(panel, cursor)));
    readout.classList.toggle("pinned", cursor.isPinned);
    readout.classList.toggle("below", cursor.isTouch);
    // It opens towards the middle of the chart, which may have two columns of panels.
    const panelBox = panel.area.getBoundingClientRect(), chartBox = chart.figure.getBoundingClientRect();
    readout.classList.toggle("align-right", panelBox.left + position * panelBox.width > chartBox.left + chartBox.width / 2);
    panel.element.append(readout);
  }
}

/** @param {Panel} panel */
function listLines(panel) {
  return panel.listVisibleSeries().filter((series) => !isScatter(series));
}

/**
 * Shows a panel's values in its heading. To fit a phone, a unit that is a word follows only the last.
 * @param {Panel} panel
 * @param {Interval} interval
 */
function drawHeadingReadings(panel, interval) {
  const { unit } = panel.data;
  panel.readings.replaceChildren(...listLines(panel).map((series, index, lines) =>
    createReading(panel, series, findMaximum(series, interval), "", unit.length > 2 && index < lines.length - 1 ? "" : unit)));
}

/**
 * @param {Panel} panel
 * @param {Series} series
 * @param {number | undefined} value
 * @param {string} name
 */
function createReading(panel, series, value, name, unit = panel.data.unit) {
  return createElement("span", { className: "reading" },
    createSwatch(panel.chart.getLineStyle(series)), createElement("strong", {}, formatReading(value, unit)), name && ` ${name}`);
}

/**
 * @param {Panel} panel
 * @param {Cursor} cursor
 * @param {Interval} interval
 */
function describeTime(panel, cursor, interval) {
  const width = interval.to - interval.from;
  /** @type {HTMLElement[]} */
  const rows = [createElement("time", {}, formatTime(panel.chart.data, interval.from), width > minute && `, highest in ${formatElapsed(width)}`)];
  if (timeActions.length > 0 && cursor.isPinned) {
    rows.push(createElement("div", { className: "actions" }, ...timeActions.map(({ label, run }) => createButton(label, () => {
      panel.chart.setCursor(undefined);
      run(interval.from, formatTime(panel.chart.data, interval.from));
    }))));
  }
  const tolerance = Math.max(width / 2, (cursor.isTouch ? 14 : 7) * cursor.xPerPixel);
  for (const series of listLines(panel)) {
    rows.push(createReading(panel, series, findMaximum(series, interval), series.name),
      ...findAnnotations(series, cursor.x, tolerance).map(({ text }) => createElement("p", { className: "annotation" }, text)));
  }
  if (timeActions.length > 0 && !cursor.isPinned) rows.push(createElement("p", { className: "muted" }, "Click to add an event at this time"));
  return rows;
}

/**
 * Returns the annotation within tolerance of x whose cause or effect is nearest, and a second if it also spans x.
 * @param {Series} series
 * @param {number} x
 * @param {number} tolerance
 */
function findAnnotations({ annotations }, x, tolerance) {
  const getDistance = (/** @type {Interval} */ { from, to }) => Math.min(Math.abs(from - x), Math.abs(to - x));
  return annotations.filter(({ from, to }) => x >= from - tolerance && x <= to + tolerance)
    .sort((a, b) => getDistance(a) - getDistance(b))
    .filter(({ from, to }, index) => index === 0 || (x >= from && x <= to))
    .slice(0, 2);
}

/**
 * @param {Panel} panel
 * @param {Cursor} cursor
 */
function describeNearestPoint(panel, cursor) {
  const { chart } = panel;
  const points = panel.listVisibleSeries().flatMap((series) => listIndices(series, chart.getInterval()).flatMap((index) => {
    const y = series.y[index];
    if (y === null) return [];
    const distance = Math.hypot((series.x[index] - cursor.x) / cursor.xPerPixel, (getPosition(panel.yScale, y) - cursor.y) * panel.area.clientHeight);
    return { series, index, y, distance };
  }));
  if (points.length === 0) return ["No values"];
  const { series, index, y } = points.reduce((a, b) => (b.distance <= a.distance ? b : a));
  const low = series.low[index], high = series.high[index];
  return [
    createReading(panel, series, y, series.labels[index] || series.name),
    typeof low === "number" && typeof high === "number" && createElement("p", {}, `${formatReading(low, panel.data.unit)} to ${formatReading(high, panel.data.unit)}`),
    createElement("p", { className: "muted" }, `${chart.data.caption}: ${formatNumber(series.x[index])}`),
  ];
}
