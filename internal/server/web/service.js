// The controls for traffic, and for the size of a service.

import { computeSliderRange, createKeyControl, createValueControl } from "./controls.js";

/**
 * @import { Key, Table } from "./client.js"
 * @import { Editor } from "./editor.js"
 * @import { ValueOptions } from "./controls.js"
 */

/**
 * Returns the control that multiplies the baseline's traffic in every service.
 * @param {Editor} editor
 */
export function createTrafficControl(editor) {
  const listPaths = () => editor.form.services.map(({ path }) => `${path}.traffic.scale`);
  const getBaselineScale = (/** @type {string} */ path) => parseFloat(editor.getBaselineValue(path)) || 1;
  const formatScale = (/** @type {number} */ scale) => String(Number(scale.toPrecision(10)));
  return createValueControl({
    label: "Traffic ×",
    name: "traffic",
    help: "Multiplies the baseline's traffic in every service, through traffic.scale.",
    range: { min: 0.1, max: 5, step: 0.1 },
    getValue: () => {
      const [path] = listPaths(), scale = Number(editor.getValue(path).replace(/x$/i, "") || 1);
      return Number.isNaN(scale) ? editor.getValue(path) : formatScale(scale / getBaselineScale(path));
    },
    getBaselineValue: () => (listPaths().some((path) => editor.isChanged(path)) ? "1" : undefined),
    setValue: (text, isDragging) => {
      const factor = Number((text ?? "1").replace(/x$/i, ""));
      editor.setValues(listPaths().map((path) => [path, factor === 1 ? undefined : Number.isNaN(factor) ? text : formatScale(factor * getBaselineScale(path))]), isDragging);
    },
    isInvalid: () => editor.error.includes("traffic.scale:"),
  });
}

/**
 * Lists the keys that people vary in a service.
 * @param {Editor} editor
 * @param {Table} service
 */
export function listServiceKeys(editor, { path }) {
  const isScaled = (editor.findKey(`${path}.policies`)?.items.length ?? 0) > 0;
  const names = [...(isScaled ? [] : ["tasks"]), "min_tasks", "max_tasks", "cpu", "memory", "workers", "threads", "pool"];
  return names.flatMap((name) => editor.findKey(`${path}.${name}`) ?? []);
}

/** The least that each slider reaches, however small the baseline's value is. @type {Record<string, number | undefined>} */
const minimumSpans = { tasks: 20, min_tasks: 20, max_tasks: 40, workers: 8, threads: 32, pool: 50 };

/**
 * @param {Editor} editor
 * @param {Key} key
 */
export function createServiceControl(editor, key) {
  const minimumSpan = minimumSpans[key.name];
  if (minimumSpan === undefined) return createKeyControl(editor, key, getTaskSizeOptions(editor, key));
  return createKeyControl(editor, key, {
    range: computeSliderRange(editor, key, minimumSpan),
    setValue: (value, isDragging) => editor.setValues([...listLimitAdjustments(editor, key, Number(value)), [key.path, value]], isDragging),
  });
}

/**
 * Moves the other task limit, if count passes it.
 * @param {Editor} editor
 * @param {Key} key
 * @param {number} count
 * @returns {[string, string][]}
 */
function listLimitAdjustments(editor, { table, name }, count) {
  const listViolated = (/** @type {string} */ limit, /** @type {number} */ sign) => {
    const path = `${table}.${limit}`;
    const isViolated = editor.findKey(path)?.derived === "" && sign * (count - parseFloat(editor.getValue(path))) > 0;
    return /** @type {[string, string][]} */ (isViolated && name !== limit ? [[path, String(count)]] : []);
  };
  return name.endsWith("tasks") ? [...listViolated("max_tasks", 1), ...listViolated("min_tasks", -1)] : [];
}

/**
 * Offers Fargate's sizes for cpu and memory. On EC2 they are free text.
 * @param {Editor} editor
 * @param {Key} key
 * @returns {Partial<ValueOptions>}
 */
function getTaskSizeOptions(editor, { table, name, path }) {
  const { taskSizes } = editor.form, memoryPath = `${table}.memory`;
  if (Object.keys(taskSizes).length === 0) return {};
  if (name === "memory") {
    const sizes = taskSizes[editor.getValue(`${table}.cpu`)];
    return { choices: sizes?.map((size) => [String(size), `${size / 1024} GB`]) };
  }
  return {
    choices: Object.keys(taskSizes).map((units) => [units, `${Number(units) / 1024} vCPU`]),
    setValue: (units) => {
      // The memory becomes the smallest size for that CPU which is at least the baseline's.
      const sizes = taskSizes[units ?? ""], memory = Number(editor.getBaselineValue(memoryPath));
      const size = sizes && (sizes.find((candidate) => candidate >= memory) ?? sizes.at(-1));
      editor.setValues([[path, units], [memoryPath, size && !editor.form.baselineKeys[memoryPath]?.isDerived ? String(size) : undefined]]);
    },
  };
}
