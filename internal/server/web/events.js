// Events that the page can add: from a chart's cursor, or from the list of events.

import { formatElapsed, minute } from "../../document/html/format.js";
import { timeActions } from "../../document/html/view.js";
import { quoteValue } from "./editor.js";
import { createListControl, listItemKeys } from "./lists.js";

/**
 * @import { Key } from "./client.js"
 * @import { Editor } from "./editor.js"
 * @import { Item } from "./lists.js"
 */

/** The events that a chart offers, by type. A task loss is that of the stress trial: a third, as when a zone fails. @type {Record<string, { label: string, values: Item }>} */
const commonEvents = {
  deploy: { label: "Deploy", values: {} },
  traffic_spike: { label: "Spike", values: { factor: "2", duration: '"10m"' } },
  kill_tasks: { label: "Task loss", values: { share: '"33%"', exempt_from_slo: "true" } },
};

/**
 * @param {Key} key
 * @param {string} type
 * @param {string} at
 * @returns {Item}
 */
function createEvent(key, type, at) {
  const required = listItemKeys(key, type).filter(({ example }) => example).map(({ name, example }) => [name, example]);
  return { type: quoteValue(type), ...Object.fromEntries(required), at: quoteValue(at), ...commonEvents[type]?.values };
}

/**
 * @param {Editor} editor
 * @param {Key} key
 */
export function createEventList(editor, key) {
  const types = key.itemKeys.find(({ name }) => name === "type")?.choices ?? [];
  return createListControl(editor, key, types.map((type) => ({
    label: type,
    create: () => createEvent(key, type, formatElapsed(minute * Math.floor(editor.form.duration / 2 / minute))),
  })));
}

/** @param {Editor} editor */
export function addChartActions(editor) {
  for (const [type, { label }] of Object.entries(commonEvents)) {
    timeActions.push({ label, run: (seconds, time) => {
      const key = editor.findKey("event");
      // A clock time is ambiguous in a run of several days, and the first may precede a start that has seconds.
      const at = seconds > 0 && /^\d\d:\d\d$/.test(time) ? time : formatElapsed(seconds);
      if (key) editor.setItems(key, [...key.items, createEvent(key, type, at)]);
    } });
  }
}
