// The data of a chart, as chart.go encodes it, and the state that charts share.

/**
 * @typedef {{ at: number, label: string }} Mark
 * @typedef {{ from: number, to: number, text: string }} Annotation
 * @typedef {{ name: string, color: string, width: number, dashes: string, isScatter: boolean }} LineStyle
 * @typedef {{ from: number, to: number }} Interval
 *
 * @typedef {object} Series
 * @property {string} name
 * @property {"line" | "steps" | "dots" | "marked"} shape
 * @property {number} xIndex in ChartData.xArrays
 * @property {number[]} x resolved from xIndex when the chart is created
 * @property {(number | null)[]} y null leaves a gap
 * @property {(number | null)[]} low
 * @property {(number | null)[]} high
 * @property {string[]} labels
 * @property {Annotation[]} annotations
 *
 * @typedef {object} PanelData
 * @property {string} title
 * @property {string} note
 * @property {string} unit
 * @property {boolean} isLog
 * @property {boolean} isInteger
 * @property {boolean} offsetsOverlaps
 * @property {Mark[]} levels
 * @property {Mark[]} marks
 * @property {Series[]} series
 *
 * @typedef {object} ChartData
 * @property {string} caption
 * @property {number} duration in seconds; 0 unless the X axis is time
 * @property {number} resolution the seconds that one value covers
 * @property {{ from: number, epoch: number }[]} clock the local time of second 0 under each UTC offset; empty for elapsed time
 * @property {LineStyle[]} legend
 * @property {number[][]} xArrays
 * @property {PanelData[]} panels
 *
 * @typedef {object} Cursor
 * @property {number} x
 * @property {number} y the pointer's height in its panel, from 0 to 1
 * @property {number} xPerPixel
 * @property {string} panelTitle
 * @property {boolean} isPinned it stays until it is dismissed
 * @property {boolean} isTouch
 *
 * @typedef {{ zoom?: Interval, cursor?: Cursor }} View
 */

/** The zoom and cursor of every chart whose X axis is time. @type {View} */
export const timeView = {};

/** The names of the series that no chart draws. @type {Set<string>} */
export const hiddenNames = new Set();

/** Buttons that a pinned cursor offers for its time. @type {{ label: string, run: (seconds: number, label: string) => void }[]} */
export const timeActions = [];
