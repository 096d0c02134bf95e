// Numbers and times, written as internal/format writes them.

/** @import { ChartData } from "./view.js" */

export const minute = 60, hour = 3600, day = 86400;

/** @param {number} value */
export function formatNumber(value) {
  return value.toLocaleString("en-US", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

/** @param {number} value */
export function formatTickLabel(value) {
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 6 }).replace("K", "k");
}

/**
 * @param {number | undefined} value
 * @param {string} unit
 */
export function formatReading(value, unit) {
  if (value === undefined) return "-";
  if (unit === "s" && value > 0 && value < 1) return `${formatNumber(1000 * value)} ms`;
  if (unit === "%") return `${formatNumber(value)}%`;
  const isSingular = value === 1 && /^[a-z]{3,}s$/.test(unit);
  return `${formatNumber(value)} ${isSingular ? unit.slice(0, -1) : unit}`.trim();
}

/**
 * Formats whole seconds as 45m, 1h05m or 2d3h.
 * @param {number} seconds
 */
export function formatElapsed(seconds) {
  let text = "";
  for (const [name, length] of Object.entries({ d: day, h: hour, m: minute, s: 1 })) {
    const count = Math.floor(seconds / length);
    if (count > 0) text += String(count).padStart(text && length < hour ? 2 : 1, "0") + name;
    seconds %= length;
  }
  return text || "0m";
}

/**
 * Returns the local time of second 0, in seconds since 1970, under the UTC offset that applies at `seconds`.
 * @param {ChartData} chart
 * @param {number} seconds
 */
export function getEpoch({ clock }, seconds) {
  return (clock.findLast(({ from }) => from <= seconds) ?? clock[0])?.epoch ?? 0;
}

/**
 * Formats a time as format.RunTime does: "11:45", "Jan 5 11:45" or "1h05m".
 * @param {ChartData} chart
 * @param {number} seconds
 */
export function formatTime(chart, seconds) {
  const showsSeconds = seconds % minute !== 0 && chart.duration <= 15 * minute;
  if (chart.clock.length === 0) return formatElapsed(showsSeconds ? seconds : seconds - (seconds % minute));
  const date = new Date(1000 * (getEpoch(chart, seconds) + seconds));
  const time = date.toISOString().slice(11, showsSeconds ? 19 : 16);
  return chart.duration > day ? `${date.toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" })} ${time}` : time;
}
