// Axes. They follow plots/axis.go, which draws the images, but are refitted at each zoom.

import { day, formatTickLabel, formatTime, getEpoch, hour, minute } from "./format.js";

/**
 * @import { ChartData, Interval, Mark } from "./view.js"
 * @typedef {Interval & { ticks: Mark[], isLog?: boolean }} Scale
 */

/**
 * Maps a value to its position on the axis, from 0 to 1.
 * @param {Interval & { isLog?: boolean }} scale
 * @param {number} value
 */
export function getPosition({ from, to, isLog }, value) {
  return isLog ? Math.log(Math.max(value, from) / from) / Math.log(to / from) : (value - from) / (to - from);
}

/** @param {number} at */
function createTick(at) {
  return { at, label: formatTickLabel(at) };
}

/**
 * Returns the smallest step of 1, 2 or 5 times a power of ten that divides length into at most maxCount parts.
 * @param {number} length
 * @param {number} maxCount
 */
export function computeRoundStep(length, maxCount) {
  const power = 10 ** Math.floor(Math.log10(length / maxCount));
  return power * ([1, 2, 5].find((factor) => length / (power * factor) <= maxCount) ?? 10);
}

/**
 * @param {Interval} interval
 * @param {number} step
 * @returns {Scale}
 */
export function createLinearScale({ from, to }, step) {
  const ticks = [];
  for (let index = Math.ceil(from / step); index * step <= to; index++) ticks.push(createTick(index * step + 0)); // + 0 converts -0 to 0
  return { from, to, ticks };
}

/**
 * Covers low to high from a round value, with 10% of headroom.
 * @param {number} low
 * @param {number} high
 * @param {boolean} isInteger
 */
export function fitLinearScale(low, high, isInteger) {
  if (high <= low) high = low + 1;
  const step = Math.max(computeRoundStep(high - low, 5), isInteger ? 1 : 0);
  return createLinearScale({ from: Math.floor(low / step) * step, to: high + 0.1 * (high - low) }, step);
}

/**
 * @param {number} low positive
 * @param {number} high
 * @returns {Scale}
 */
export function fitLogScale(low, high) {
  const from = 10 ** Math.floor(Math.log10(low));
  const to = Math.max(1.6 * high, 12 * from); // 0.2 decades of headroom, and at least two ticks
  const decades = Math.log10(to / from);
  const ticks = [];
  for (let value = from; value <= to; value *= 10 ** Math.ceil(decades / 6)) {
    ticks.push(createTick(value));
    if (decades < 2.5 && 3 * value <= to) ticks.push(createTick(3 * value));
  }
  return { from, to, ticks, isLog: true };
}

/**
 * Returns a scale with ticks at round clock times.
 * @param {ChartData} chart
 * @param {Interval} interval
 * @param {number} pixelWidth
 * @returns {Scale}
 */
export function createTimeScale(chart, { from, to }, pixelWidth) {
  const labelPixels = chart.duration > day ? 84 : 58;
  const steps = [
    ...(chart.duration < 3 * minute ? [1, 5, 10, 30] : []),
    ...[1, 2, 5, 10, 15, 30].map((count) => count * minute),
    ...[1, 2, 3, 6, 12, 24, 48, 168].map((count) => count * hour),
  ];
  const step = steps.find((candidate) => (candidate / (to - from)) * pixelWidth >= labelPixels) ?? 14 * day;
  const epoch = getEpoch(chart, from);
  const alignment = Math.min(step, day);
  const ticks = [];
  for (let local = Math.ceil((epoch + from) / alignment) * alignment; local - epoch <= to; local += step) {
    // A step of hours stays on round local times after a daylight-saving change.
    const at = local - (step > hour ? getEpoch(chart, local - epoch) : epoch);
    if (at <= to) ticks.push({ at, label: step >= day ? formatTime(chart, at).replace(/ \d+:\d+$/, "") : formatTime(chart, at) });
  }
  return { from, to, ticks };
}
