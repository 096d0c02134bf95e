// The control for one value: a menu, a text box, or a text box with a slider.

import { createButton, createElement } from "../../document/html/dom.js";

/**
 * @import { Key } from "./client.js"
 * @import { Editor } from "./editor.js"
 * @typedef {{ element: HTMLElement, update?: () => void }} Control
 * @typedef {{ min: number, max: number, step: number }} SliderRange
 *
 * @typedef {object} ValueOptions
 * @property {string} label
 * @property {string} name
 * @property {string} help
 * @property {() => string} getValue
 * @property {() => string | undefined} getBaselineValue undefined if the value is not changed
 * @property {(value: string | undefined, isDragging: boolean) => void} setValue undefined restores the baseline's
 * @property {() => boolean} [isInvalid]
 * @property {[string, string][]} [choices] values with their labels
 * @property {SliderRange} [range]
 * @property {string} [placeholder]
 */

/** @param {Key} key */
export function formatHelp({ help, accepts, derived }) {
  return `${help} It takes ${accepts}.${derived && ` Default: ${derived}.`}`.replaceAll("`", "");
}

/**
 * @param {ValueOptions} options
 * @returns {Control}
 */
export function createValueControl({ label, name, help, getValue, getBaselineValue, setValue, isInvalid, choices, range, placeholder = "" }) {
  const input = choices ? createElement("select", {}, ...choices.map(([value, text]) => new Option(text, value))) : createElement("input", { placeholder, spellcheck: false });
  Object.assign(input, { name, id: `input:${name}`, autocomplete: "off" });
  let isTyping = false;
  input.oninput = () => (isTyping = !choices);
  input.onblur = () => (isTyping = false);
  input.onchange = () => {
    isTyping = false;
    setValue(input.value.trim() || undefined, false);
  };

  const slider = range && createElement("input", { type: "range", min: String(range.min), max: String(range.max), step: String(range.step), ariaLabel: label, autocomplete: "off" });
  if (slider) {
    slider.oninput = () => setValue((input.value = slider.value), true);
    slider.onchange = () => setValue(slider.value, false);
  }
  const revertButton = createButton("", () => setValue(undefined, false), { className: "revert", title: "Restore the baseline's value" });
  const helpText = createElement("p", { className: "help", hidden: true }, help);
  const element = createElement("div", { className: "control" },
    createElement("label", { htmlFor: input.id, title: help }, label),
    createButton("?", () => (helpText.hidden = !helpText.hidden), { className: "help-button", ariaLabel: `Help for ${label}` }),
    revertButton, input, slider, helpText);

  const update = () => {
    const value = getValue(), baselineValue = getBaselineValue();
    if (input instanceof HTMLSelectElement && ![...input.options].some((option) => option.value === value)) input.add(new Option(value, value));
    if (!isTyping && input.value !== value) input.value = value;
    input.ariaInvalid = String(isInvalid?.() ?? false);
    const number = parseFloat(value) || 0;
    if (slider && number > Number(slider.max)) slider.max = String(number);
    if (slider) slider.value = String(number);
    element.classList.toggle("changed", baselineValue !== undefined);
    revertButton.hidden = baselineValue === undefined;
    revertButton.textContent = `↺ ${baselineValue || "unset"}`;
  };
  return { element, update };
}

/**
 * @param {Editor} editor
 * @param {Key} key
 * @param {Partial<ValueOptions>} [options]
 */
export function createKeyControl(editor, key, options) {
  const { path } = key;
  return createValueControl({
    label: key.name,
    name: path,
    help: formatHelp(key),
    placeholder: key.derived ? "default" : "none",
    choices: key.choices.length > 0 ? key.choices.map((choice) => [choice, choice]) : undefined,
    getValue: () => editor.getValue(path),
    getBaselineValue: () => (editor.isChanged(path) ? editor.getBaselineValue(path) : undefined),
    setValue: (value, isDragging) => editor.setValues([[path, value]], isDragging),
    isInvalid: () => editor.error.includes(`${path}:`),
    ...options,
  });
}

/**
 * Returns a range around the baseline's value, within the key's limits. The text box takes any other value.
 * @param {Editor} editor
 * @param {Key} key
 * @param {number} minimumSpan
 * @returns {SliderRange}
 */
export function computeSliderRange(editor, key, minimumSpan) {
  const value = parseFloat(editor.getBaselineValue(key.path) || editor.getValue(key.path)) || 0;
  const max = Math.min(key.maximum ?? Infinity, Math.max(minimumSpan, 3 * value) || 100);
  const step = key.isInteger ? 1 : 10 ** Math.floor(Math.log10(max / 30));
  return { min: key.minimum ?? step, max, step };
}
