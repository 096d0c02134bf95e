// Queries on the points of one series.

/** @import { Interval, Series } from "./view.js" */

/** @param {Series} series */
export function isScatter({ shape }) {
  return shape === "dots" || shape === "marked";
}

/**
 * Returns the index of the first element of an ascending array that is at least value.
 * @param {number[]} array
 * @param {number} value
 */
function searchSorted(array, value) {
  let low = 0, high = array.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (array[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Lists the indices of the points whose values apply within interval, excluding its end.
 * @param {Series} series
 * @param {Interval} interval
 * @param {number} margin the number of further points of a line to include on each side
 */
export function listIndices(series, { from, to }, margin = 0) {
  const { x } = series;
  if (isScatter(series)) return [...x.keys()].filter((index) => x[index] >= from && x[index] <= to);
  let first = searchSorted(x, from);
  if (series.shape === "steps" && x[first] !== from) first--;
  first = Math.max(0, first - margin);
  const end = Math.min(x.length, searchSorted(x, to) + margin);
  return Array.from({ length: Math.max(0, end - first) }, (_, offset) => first + offset);
}

/**
 * Returns the highest value within interval, so that a cursor cannot miss a spike.
 * @param {Series} series
 * @param {Interval} interval
 */
export function findMaximum(series, interval) {
  const values = listIndices(series, interval).flatMap((index) => series.y[index] ?? []);
  return values.length > 0 ? Math.max(...values) : undefined;
}

/**
 * Keeps the first, lowest, highest and last point of each run of indices that share a pixel.
 * @param {Series} series
 * @param {number[]} indices
 * @param {number} xPerPixel
 */
export function downsampleIndices({ x, y }, indices, xPerPixel) {
  const kept = [];
  for (const group of Map.groupBy(indices, (index) => Math.floor(x[index] / xPerPixel)).values()) {
    const lowest = group.reduce((a, b) => ((y[b] ?? Infinity) < (y[a] ?? Infinity) ? b : a));
    const highest = group.reduce((a, b) => ((y[b] ?? -Infinity) > (y[a] ?? -Infinity) ? b : a));
    kept.push(...new Set([group[0], Math.min(lowest, highest), Math.max(lowest, highest), group[group.length - 1]]));
  }
  return kept;
}
