// The controls for a service's policies.

import { createButton, createElement } from "../../document/html/dom.js";
import { computeSliderRange, createKeyControl } from "./controls.js";
import { formatTableList, quoteValue, unquoteValue } from "./editor.js";
import { createListControl } from "./lists.js";

/**
 * @import { Key, Table } from "./client.js"
 * @import { Control } from "./controls.js"
 * @import { Editor } from "./editor.js"
 * @import { Item } from "./lists.js"
 */

/** The keys that people vary, of any type of policy. */
const commonKeyNames = ["type", "metric", "target", "steps", "scale_out_cooldown", "scale_in_cooldown", "cooldown", "schedule", "min_tasks", "max_tasks"];

/**
 * @param {Editor} editor
 * @param {Table} service
 */
export function listAttachedPolicies(editor, service) {
  const names = editor.findKey(`${service.path}.policies`)?.items.map((item) => unquoteValue(item[""])) ?? [];
  return editor.form.policies.filter(({ name }) => names.includes(name));
}

/**
 * @param {Editor} editor
 * @param {Table} policy
 */
export function listPolicyKeys(editor, { path }) {
  return commonKeyNames.flatMap((name) => editor.findKey(`${path}.${name}`) ?? []);
}

/**
 * Returns a checkbox for each of the scenario's policies, and a button for a new one.
 * @param {Editor} editor
 * @param {Table} service
 * @returns {Control}
 */
export function createPolicyPicker(editor, service) {
  /** @param {[string, string][]} definition of a new policy @param {string[]} addedNames */
  const attachPolicies = (definition = [], addedNames = []) => {
    const names = [...checkboxes.filter(({ checked }) => checked).map(({ value }) => value), ...addedNames];
    const maxTasksPath = `${service.path}.max_tasks`;
    // A policy requires max_tasks. Four times the current count leaves it room to act.
    const needsMaxTasks = names.length > 0 && editor.findKey(maxTasksPath)?.derived !== "";
    const limit = /** @type {[string, string][]} */ (needsMaxTasks ? [[maxTasksPath, String(4 * (Number(editor.getValue(`${service.path}.tasks`)) || 5))]] : []);
    editor.setValues([...definition, ...limit, [`${service.path}.policies`, `[${names.map((name) => JSON.stringify(name)).join(", ")}]`]]);
  };
  const checkboxes = editor.form.policies.map(({ name }) => createElement("input", { type: "checkbox", value: name, autocomplete: "off", onchange: () => attachPolicies() }));
  const addButton = createButton("New", () => {
    let name = "new";
    for (let number = 2; checkboxes.some(({ value }) => value === name); number++) name = `new-${number}`;
    attachPolicies([[`policy.${name}.type`, "target_tracking"], [`policy.${name}.metric`, "cpu"], [`policy.${name}.target`, "50"]], [name]);
  }, { ariaLabel: "Add a policy" });
  return {
    element: createElement("div", { className: "choices" }, ...checkboxes.map((checkbox) => createElement("label", {}, checkbox, checkbox.value)), addButton),
    update: () => {
      const attached = listAttachedPolicies(editor, service);
      if (!editor.error) for (const checkbox of checkboxes) checkbox.checked = attached.some(({ name }) => name === checkbox.value);
    },
  };
}

/**
 * @param {Editor} editor
 * @param {Key} key
 */
export function createPolicyControl(editor, key) {
  switch (key.name) {
    case "type":
      return createKeyControl(editor, key, { setValue: (type) => changePolicyType(editor, key.table, type) });
    case "target": {
      const isPercent = ["cpu", "memory"].includes(editor.getValue(`${key.table}.metric`));
      return createKeyControl(editor, key, { range: isPercent ? { min: 5, max: 100, step: 1 } : computeSliderRange(editor, key, 0) });
    }
    case "steps":
      return createListControl(editor, key, [
        { label: "scale-out step", create: (items) => createOuterStep(items, "above", 1.2, 1) },
        { label: "scale-in step", create: (items) => createOuterStep(items, "below", 0.8, -1) },
      ]);
    default:
      return createKeyControl(editor, key);
  }
}

/** @param {number} value */
function formatBound(value) {
  return String(Number(value.toPrecision(2)));
}

/**
 * @param {Item[]} steps
 * @param {string} name
 */
function listBounds(steps, name) {
  return steps.map((step) => parseFloat(unquoteValue(step[name] ?? ""))).filter(Number.isFinite).sort((a, b) => a - b);
}

/**
 * Returns a step whose bound is factor times the outermost one.
 * @param {Item[]} steps
 * @param {"above" | "below"} side
 * @param {number} factor
 * @param {number} change
 * @returns {Item}
 */
function createOuterStep(steps, side, factor, change) {
  const bounds = [...listBounds(steps, "below"), ...listBounds(steps, "above")];
  return { [side]: formatBound(factor * (bounds.at(side === "above" ? -1 : 0) ?? 50)), change: String(change) };
}

/**
 * Changes a policy's type, with starting values that scale out at about the same load as before.
 * @param {Editor} editor
 * @param {string} table
 * @param {string | undefined} type
 */
function changePolicyType(editor, table, type) {
  const baselineType = editor.getBaselineValue(`${table}.type`);
  if (baselineType && (type ?? baselineType) === baselineType) {
    editor.setValues([[table, undefined]]);
    return;
  }
  const metric = editor.getValue(`${table}.metric`) || "cpu";
  const target = parseFloat(editor.getValue(`${table}.target`)) || (listBounds(editor.findKey(`${table}.steps`)?.items ?? [], "above")[0] ?? 50);
  const steps = formatTableList([
    { above: formatBound(target), change: quoteValue("+30%") },
    { above: formatBound(1.4 * target), change: quoteValue("+100%") },
    { below: formatBound(0.6 * target), change: "-1" },
  ]);
  /** @type {Record<string, Record<string, string> | undefined>} */
  const startingValues = { step: { metric, steps }, scheduled: { schedule: "cron(0 8 ? * MON-FRI *)", min_tasks: "2" } };
  const values = { type: type ?? "target_tracking", ...(startingValues[type ?? ""] ?? { metric, target: String(target) }) };
  editor.setValues([[table, undefined], ...Object.entries(values).map(([name, value]) => /** @type {[string, string]} */ ([`${table}.${name}`, value]))]);
}
