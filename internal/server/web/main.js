// The live page: each change of the state is simulated, and its messages update the views.

import { startPage } from "../../document/html/page.js";
import { streamPage, watchFile } from "./client.js";
import { Editor } from "./editor.js";
import { addChartActions } from "./events.js";
import { ResultView } from "./result.js";
import { Sidebar } from "./sidebar.js";
import { pushState, readState, splitSetting } from "./state.js";
import { Toolbar } from "./toolbar.js";

/**
 * @import { Form, Message } from "./client.js"
 * @import { State } from "./state.js"
 */

/** While a slider moves, requests are at least this far apart, so that a small scenario is drawn during the drag. */
const dragIntervalMilliseconds = 120;
const noticeMilliseconds = 8000;

const getElement = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const progress = /** @type {HTMLProgressElement} */ (getElement("progress"));

/** @type {Form} */
const emptyForm = { path: "", variants: [], services: [], policies: [], keys: [], baselineKeys: {}, taskSizes: {}, duration: 0, command: "", toml: "" };
const editor = new Editor(readState(), emptyForm, handleChange);
const sidebar = new Sidebar(getElement("controls"), editor);
const toolbar = new Toolbar(getElement("commands"), getElement("changes"), editor, showNotice);
const resultView = new ResultView(getElement("result"), (settings) => editor.setValues(settings.map(splitSetting)));

let controller = new AbortController();
/** The state of the latest request, as JSON. */
let requestedState = "";
let isFormCurrent = false;
let dragTimer = 0, noticeTimer = 0;

/** @param {string} text */
function showNotice(text) {
  const notice = Object.assign(getElement("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), noticeMilliseconds);
}

/** @param {string} error is empty if there is none */
function showError(error) {
  editor.error = error;
  Object.assign(getElement("error"), { textContent: error && `${error}\nThe page shows the last valid result.`, hidden: !error });
}

/**
 * @param {"pending" | "repeating" | "done"} phase
 * @param {number} [completedShare]
 */
function showPhase(phase, completedShare) {
  document.body.dataset.phase = phase;
  const percent = completedShare === undefined ? "" : ` ${Math.floor(100 * completedShare)}%`;
  getElement("status").textContent = { pending: `Simulating…${percent}`, repeating: "First seed shown; repeating…", done: "" }[phase];
  progress.hidden = phase !== "pending";
  if (completedShare === undefined) progress.removeAttribute("value");
  else progress.value = completedShare;
}

function renderControls() {
  if (editor.form !== emptyForm && !dragTimer) sidebar.render();
  toolbar.render(isFormCurrent);
}

/**
 * @param {State} state
 * @param {boolean} isDragging
 */
function handleChange(state, isDragging) {
  const simulateIfChanged = () => {
    clearTimeout(dragTimer);
    dragTimer = 0;
    if (JSON.stringify(editor.state) !== requestedState) simulate(editor.state);
    else renderControls();
  };
  if (isDragging) {
    dragTimer ||= setTimeout(simulateIfChanged, dragIntervalMilliseconds);
    return;
  }
  pushState(state);
  simulateIfChanged();
}

/**
 * @param {State} state
 * @param {string} [keptError] is shown whatever the answer is
 */
async function simulate(state, keptError = "") {
  controller.abort();
  const { signal } = (controller = new AbortController());
  requestedState = JSON.stringify(state);
  isFormCurrent = false;
  showPhase("pending");
  let error = keptError;

  /** @param {Message} message */
  const handleMessage = (message) => {
    error = message.error ?? error;
    if (message.form) {
      editor.form = message.form;
      isFormCurrent = !error;
      document.title = `ecssim serve ${(getElement("path").textContent = message.form.path)}`;
    }
    if (message.form || message.error) {
      showError(error);
      renderControls();
    }
    if (message.chart) {
      resultView.showPartialChart(message.chart);
      showPhase("pending", message.progress ?? 0);
    }
    if (message.result) {
      showPhase(message.isFinal ? "done" : "repeating"); // first, or the new blocks would start dimmed
      resultView.showResult(message.result);
    }
  };
  try {
    await streamPage(state, signal, handleMessage);
  } catch (cause) {
    if (!signal.aborted) handleMessage({ error: `The server did not answer (${cause}). Check that ecssim serve is running.` });
  }
  if (signal.aborted) return;
  showPhase("done");
  // A URL with a bad setting has no earlier result to keep, so it shows the file's own.
  if (editor.form === emptyForm && !keptError) simulate({ baseline: "", set: [], pins: [] }, error);
}

startPage();
addChartActions(editor);
addEventListener("popstate", () => editor.setState(readState()));
watchFile(() => simulate(editor.state));
simulate(editor.state);
