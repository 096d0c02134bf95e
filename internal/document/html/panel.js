// One panel of a chart: lines in an SVG that stretches to any size, under HTML labels that keep theirs.

import { createElement, createSVGElement } from "./dom.js";
import { formatTickLabel } from "./format.js";
import { computeRoundStep, createLinearScale, createTimeScale, fitLinearScale, fitLogScale, getPosition } from "./scale.js";
import { downsampleIndices, isScatter, listIndices } from "./series.js";
import { hiddenNames } from "./view.js";

/**
 * @import { Chart } from "./chart.js"
 * @import { Scale } from "./scale.js"
 * @import { Interval, LineStyle, PanelData, Series } from "./view.js"
 */

/** The width and height of a panel's SVG, in its own units. */
const viewBoxSize = 10_000;

/** @param {number} position from 0 to 1 */
export function formatPosition(position) {
  return `${(100 * position).toFixed(3)}%`;
}

/**
 * @param {LineStyle} lineStyle
 * @param {string} path
 */
function createLine({ color, width, dashes }, path) {
  return createSVGElement("path", { class: "series", d: path, style: `--color:${color}`, "stroke-width": width, "stroke-dasharray": dashes || "none" });
}

/**
 * Returns a short sample of a series' line or dot.
 * @param {LineStyle} lineStyle
 */
export function createSwatch(lineStyle) {
  const sample = lineStyle.isScatter ? createLine({ ...lineStyle, width: 5, dashes: "" }, "M8,5a2,2 0 1 1 4,0a2,2 0 1 1 -4,0z") : createLine({ ...lineStyle, width: 2.5 }, "M0,5h20");
  return createSVGElement("svg", { class: "swatch", width: 20, height: 10, "aria-hidden": "true" }, sample);
}

export class Panel {
  /**
   * @param {Chart} chart
   * @param {PanelData} data
   */
  constructor(chart, data) {
    this.chart = chart;
    this.data = data;
    this.readings = createElement("span", { className: "readings" });
    this.plot = createElement("div", { className: "plot" });
    this.area = createElement("div", { className: "area", tabIndex: 0, role: "application", ariaLabel: data.title, ariaRoleDescription: "chart" }, this.plot);
    const note = createElement("span", { className: "note", title: data.note }, data.note);
    this.element = createElement("div", { className: "panel" }, createElement("div", { className: "head" }, createElement("b", {}, data.title), note, this.readings), this.area);
    /** @type {Scale} */
    this.yScale = { from: 0, to: 1, ticks: [] };
  }

  listVisibleSeries() {
    return this.data.series.filter(({ name }) => !hiddenNames.has(name));
  }

  /**
   * Fits the Y axis to the visible series within interval.
   * @param {Interval} interval
   */
  fitYScale(interval) {
    let low = 0, lowestPositive = Infinity, high = 0;
    /** @param {number | null | undefined} value */
    const include = (value) => {
      if (typeof value !== "number") return;
      low = Math.min(low, value);
      high = Math.max(high, value);
      if (value > 0) lowestPositive = Math.min(lowestPositive, value);
    };
    for (const series of this.listVisibleSeries()) {
      for (const index of listIndices(series, interval)) [series.y[index], series.low[index], series.high[index]].forEach(include);
    }
    for (const { at } of this.data.levels) include(at);
    if (this.data.marks.some(({ label }) => label)) high *= 1.1; // headroom for the labels
    return this.data.isLog && high > 0 ? fitLogScale(lowestPositive, high) : fitLinearScale(low, high, this.data.isInteger);
  }

  /** @param {number} pixelWidth */
  draw(pixelWidth) {
    const { chart } = this;
    const interval = chart.getInterval();
    const length = interval.to - interval.from;
    const xScale = chart.isTime ? createTimeScale(chart.data, interval, pixelWidth) : createLinearScale(interval, computeRoundStep(length, pixelWidth / 60));
    const yScale = (this.yScale = this.fitYScale(interval));
    const marks = this.data.marks.filter(({ at }) => at >= interval.from && at <= interval.to);
    const getLeft = (/** @type {number} */ x) => formatPosition(getPosition(xScale, x));
    const getTop = (/** @type {number} */ y) => formatPosition(1 - getPosition(yScale, y));
    const createVertical = (/** @type {string} */ className, /** @type {number} */ x) => createSVGElement("line", { class: className, x1: getLeft(x), x2: getLeft(x), y2: "100%" });
    const createHorizontal = (/** @type {string} */ className, /** @type {number} */ y) => createSVGElement("line", { class: className, y1: getTop(y), y2: getTop(y), x2: "100%" });

    const svg = createSVGElement("svg", { viewBox: `0 0 ${viewBoxSize} ${viewBoxSize}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      ...yScale.ticks.map(({ at }) => createHorizontal("grid", at)),
      ...xScale.ticks.map(({ at }) => createVertical("grid", at)),
      ...marks.map(({ at }) => createVertical("mark", at)),
      ...this.data.levels.map(({ at }) => createHorizontal("level", at)));
    this.plot.replaceChildren(svg,
      ...yScale.ticks.map(({ at }) => createElement("span", { className: "y-tick", style: `top:${getTop(at)}` }, formatTickLabel(at))),
      ...xScale.ticks.map(({ at, label }) => createElement("span", { className: "x-tick", style: `left:${getLeft(at)}` }, label)),
      ...marks.filter(({ label }) => label).map(({ at, label }) =>
        createElement("span", { className: getPosition(xScale, at) > 0.75 ? "event align-right" : "event", style: `left:${getLeft(at)}` }, label)));

    for (const series of this.listVisibleSeries()) {
      const lineStyle = chart.getLineStyle(series);
      const offset = this.computeOverlapOffset(lineStyle);
      /** @type {(x: number, y: number) => [number, number]} from the top left corner, from 0 to 1 */
      const project = (x, y) => [getPosition(xScale, x), 1 - getPosition(yScale, y) - offset];
      const indices = listIndices(series, interval, 1);
      const lines = [createLine({ ...lineStyle, width: 1, dashes: "" }, formatIntervalBars(series, indices, project))];
      if (isScatter(series)) this.plot.append(...createDots(series, indices, lineStyle, project));
      else lines.push(createLine(lineStyle, formatLinePath(series, downsampleIndices(series, indices, length / pixelWidth), project)));
      for (const line of lines.filter((candidate) => candidate.getAttribute("d"))) {
        line.dataset.name = series.name;
        svg.append(line);
      }
    }
  }

  /**
   * Returns the shift that separates equal integer series, as computeOverlapOffset in plots/layout.go does.
   * @param {LineStyle} lineStyle
   */
  computeOverlapOffset(lineStyle) {
    const styles = this.chart.data.legend.filter(({ name }) => !hiddenNames.has(name));
    if (!this.data.offsetsOverlaps || !styles.includes(lineStyle)) return 0;
    const gap = Math.min(0.016, 0.3 / styles.length / (this.yScale.to - this.yScale.from));
    return gap * ((styles.length - 1) / 2 - styles.indexOf(lineStyle));
  }
}

/** @typedef {(x: number, y: number) => [number, number]} Projection */

/** @param {[number, number]} point */
function toViewBox(point) {
  return point.map((position) => Math.round(position * viewBoxSize));
}

/**
 * @param {Series} series
 * @param {number[]} indices
 * @param {Projection} project
 */
function formatLinePath(series, indices, project) {
  let path = "", isInGap = true;
  for (const index of indices) {
    const value = series.y[index];
    const [x, y] = toViewBox(project(series.x[index], value ?? 0));
    if (series.shape === "steps" && !isInGap) path += `H${x}`;
    // A segment starts with a short stroke, so that a point between two gaps is visible.
    if (value !== null) path += isInGap ? `M${x - 10},${y}h20` : `L${x},${y}`;
    isInGap = value === null;
  }
  return path;
}

/**
 * @param {Series} series
 * @param {number[]} indices
 * @param {Projection} project
 */
function formatIntervalBars({ x, low, high }, indices, project) {
  return indices.map((index) => {
    const from = low[index], to = high[index];
    return typeof from === "number" && typeof to === "number" ? `M${toViewBox(project(x[index], from))}L${toViewBox(project(x[index], to))}` : "";
  }).join("");
}

/**
 * @param {Series} series
 * @param {number[]} indices
 * @param {LineStyle} lineStyle
 * @param {Projection} project
 */
function createDots(series, indices, { color }, project) {
  return indices.flatMap((index) => {
    const value = series.y[index];
    if (value === null) return [];
    const [left, top] = project(series.x[index], value);
    const dot = createElement("i", { className: `dot ${series.shape}`, style: `left:${formatPosition(left)};top:${formatPosition(top)};--color:${color}` },
      series.shape === "marked" && createElement("span", { className: left < 0.2 ? "align-left" : "" }, series.labels[index]));
    dot.dataset.name = series.name;
    return dot;
  });
}
