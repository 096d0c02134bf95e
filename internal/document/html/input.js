// Pointer and keyboard input for charts. The listeners are on the document, so a gesture outlasts a redrawn chart.

import { listCharts } from "./chart.js";
import { computeCursorWidth } from "./cursor.js";
import { formatPosition } from "./panel.js";
import { timeActions } from "./view.js";

/**
 * @import { Panel } from "./panel.js"
 * @import { Cursor } from "./view.js"
 */

/** A shorter movement is a click or a tap. */
const minDragPixels = 8;

/** @param {Event} event */
function findPanel({ target }) {
  return listCharts().flatMap(({ panels }) => panels).find(({ area }) => target instanceof Node && area.contains(target));
}

/**
 * @param {DOMRect} box
 * @param {PointerEvent} event
 */
function getPointerPosition(box, { clientX }) {
  return Math.max(0, Math.min(1, (clientX - box.left) / box.width));
}

/**
 * @param {Panel} panel
 * @param {number} x
 * @param {Partial<Cursor>} [properties]
 */
function moveCursor(panel, x, properties) {
  const { from, to } = panel.chart.getInterval();
  const xPerPixel = (to - from) / panel.area.clientWidth;
  panel.chart.setCursor({ x: Math.max(from, Math.min(x, to - xPerPixel / 2)), y: 0.5, xPerPixel, panelTitle: panel.data.title, isPinned: false, isTouch: false, ...properties });
}

/**
 * @param {Panel} panel
 * @param {number} position from 0 to 1
 */
function convertToX({ chart }, position) {
  const { from, to } = chart.getInterval();
  return from + position * (to - from);
}

/**
 * @param {Panel} panel
 * @param {PointerEvent} event
 * @param {boolean} isPinned
 */
function moveCursorToPointer(panel, event, isPinned) {
  const box = panel.area.getBoundingClientRect();
  moveCursor(panel, convertToX(panel, getPointerPosition(box, event)), { y: (box.bottom - event.clientY) / box.height, isPinned, isTouch: event.pointerType !== "mouse" });
}

/** @param {(cursor: Cursor) => boolean} shouldHide */
function hideCursors(shouldHide) {
  for (const chart of listCharts()) if (chart.view.cursor && shouldHide(chart.view.cursor)) chart.setCursor(undefined);
}

export function handlePointerInput() {
  /** @type {{ panel: Panel, box: DOMRect, start: number } | undefined} */
  let drag;
  /** Returns the dragged positions in ascending order. @param {PointerEvent} event */
  const getSelection = (event) => {
    if (!drag) return undefined;
    const end = getPointerPosition(drag.box, event);
    return Math.abs(end - drag.start) * drag.box.width < minDragPixels ? undefined : [Math.min(drag.start, end), Math.max(drag.start, end)];
  };
  const endDrag = () => {
    for (const { figure } of listCharts()) figure.classList.remove("selecting");
    drag = undefined;
  };

  document.addEventListener("pointerdown", (event) => {
    const panel = findPanel(event);
    if (!panel || event.button !== 0) return;
    const box = panel.area.getBoundingClientRect();
    drag = { panel, box, start: getPointerPosition(box, event) };
  });
  document.addEventListener("pointermove", (event) => {
    const selection = getSelection(event);
    if (drag && selection) {
      hideCursors(({ isTouch }) => !isTouch);
      for (const { figure } of drag.panel.chart.listLinkedCharts()) {
        figure.classList.add("selecting");
        figure.style.setProperty("--selection", `0 ${formatPosition(1 - selection[1])} 0 ${formatPosition(selection[0])}`);
      }
    } else if (event.pointerType === "mouse") {
      const panel = findPanel(event);
      if (!panel) hideCursors(({ isPinned }) => !isPinned);
      else if (!panel.chart.view.cursor?.isPinned) moveCursorToPointer(panel, event, false);
    }
  });
  document.addEventListener("pointerup", (event) => {
    const selection = getSelection(event), panel = findPanel(event);
    if (drag && selection) drag.panel.chart.setZoom({ from: convertToX(drag.panel, selection[0]), to: convertToX(drag.panel, selection[1]) });
    else if (drag && panel) moveCursorToPointer(panel, event, event.pointerType !== "mouse" || timeActions.length > 0);
    else if (event.target instanceof Element && !event.target.closest(".readout, .legend")) hideCursors(() => true);
    endDrag();
  });
  document.addEventListener("pointercancel", endDrag);
  document.addEventListener("dblclick", (event) => findPanel(event)?.chart.setZoom(undefined));
}

export function handleKeyboardInput() {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hideCursors(() => true);
    const panel = findPanel(event);
    if (panel && !event.ctrlKey && !event.metaKey && !event.altKey && applyKey(panel, event)) event.preventDefault();
  });
  document.addEventListener("focusin", (event) => {
    const panel = findPanel(event), cursor = panel?.chart.view.cursor;
    if (panel?.area.matches(":focus-visible") && cursor) moveCursor(panel, cursor.x);
  });
}

/**
 * Reports whether the key has a function.
 * @param {Panel} panel
 * @param {KeyboardEvent} event
 */
function applyKey(panel, { key, shiftKey }) {
  const { chart } = panel;
  const { from, to } = chart.getInterval(), full = chart.getFullInterval();
  const length = to - from;
  const step = chart.isTime ? computeCursorWidth(chart, length / panel.area.clientWidth) : length / 50;
  const largeStep = step * Math.ceil(length / 10 / step);
  const x = chart.view.cursor?.x ?? from + step / 2;
  const arrowStep = shiftKey ? largeStep : step;

  const target = { ArrowLeft: x - arrowStep, ArrowRight: x + arrowStep, PageUp: x - largeStep, PageDown: x + largeStep, Home: full.from + step / 2, End: full.to - step / 2 }[key];
  const zoomFactor = { "+": 0.5, "=": 0.5, "-": 2, 0: Infinity }[key];
  if (target !== undefined) {
    if (target < from || target > to) chart.setZoom({ from: target - length / 2, to: target + length / 2 });
    moveCursor(panel, target);
  } else if (zoomFactor !== undefined) {
    chart.setZoom(zoomFactor < Infinity ? { from: x - (zoomFactor * length) / 2, to: x + (zoomFactor * length) / 2 } : undefined);
    moveCursor(panel, x);
  } else if (key === "Enter") {
    moveCursor(panel, x, { isPinned: true });
  } else {
    return false;
  }
  return true;
}
