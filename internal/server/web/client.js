// Requests to the server, and the types of its answers.

/**
 * @import { State } from "./state.js"
 *
 * @typedef {object} Key as scenarios.KeyDescription
 * @property {string} table
 * @property {string} name
 * @property {string} path
 * @property {string} help
 * @property {string} accepts
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {boolean} isInteger
 * @property {string[]} choices
 * @property {string[]} onlyFor
 * @property {string} example
 * @property {string} value
 * @property {string} derived
 * @property {Key[]} itemKeys
 * @property {Record<string, string>[]} items
 *
 * @typedef {{ name: string, path: string }} Table
 *
 * @typedef {object} Form
 * @property {string} path of the scenario file
 * @property {string[]} variants of the file
 * @property {Table[]} services
 * @property {Table[]} policies
 * @property {Key[]} keys of the what-if
 * @property {Record<string, { value: string, isDerived: boolean } | undefined>} baselineKeys by path
 * @property {Record<string, number[] | undefined>} taskSizes Fargate's memory sizes by CPU units; empty on EC2
 * @property {number} duration in seconds
 * @property {string} command that simulates the what-if
 * @property {string} toml the what-if as a variant
 *
 * @typedef {object} Message
 * @property {string} [error]
 * @property {Form} [form]
 * @property {string} [chart] HTML of the first chart, while the run is in progress
 * @property {number} [progress] from 0 to 1
 * @property {string} [result] HTML of the whole result
 * @property {boolean} [isFinal] no repeats follow the result
 */

/** Identifies this page to the server, where its newer request cancels its older one. */
const client = crypto.randomUUID();

/**
 * @param {string} url
 * @param {State} state
 * @param {AbortSignal} [signal]
 */
async function postState(url, state, signal) {
  const response = await fetch(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ client, ...state }), signal });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/**
 * Simulates state, and passes on each message until the answer ends or signal aborts.
 * @param {State} state
 * @param {AbortSignal} signal
 * @param {(message: Message) => void} onMessage
 */
export async function streamPage(state, signal, onMessage) {
  const { body } = await postState("/api/page", state, signal);
  const reader = /** @type {NonNullable<typeof body>} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop() ?? "";
    for (const line of lines) onMessage(JSON.parse(line));
  }
}

/** @param {State} state */
export async function fetchReport(state) {
  return (await postState("/api/report", state)).blob();
}

/**
 * Calls onChange after each save of the scenario. A hidden tab disconnects, because browsers allow a server six connections.
 * @param {() => void} onChange
 */
export function watchFile(onChange) {
  let version = "";
  /** @type {EventSource | undefined} */
  let events;
  const connect = () => {
    events?.close();
    if (document.hidden && version) return;
    events = new EventSource("/api/file-changes");
    events.onmessage = ({ data }) => {
      if (version && version !== data) onChange();
      version = data;
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}
