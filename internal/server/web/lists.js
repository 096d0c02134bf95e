// The control for a list of tables, such as a policy's steps or the events.

import { createButton, createElement } from "../../document/html/dom.js";
import { formatHelp } from "./controls.js";
import { quoteValue, unquoteValue } from "./editor.js";

/**
 * @import { Key } from "./client.js"
 * @import { Control } from "./controls.js"
 * @import { Editor } from "./editor.js"
 * @typedef {Record<string, string>} Item TOML values by key
 * @typedef {{ label: string, create: (items: Item[]) => Item }} ItemTemplate
 */

/**
 * Lists the keys that an item of the given type can have, apart from the type.
 * @param {Key} key
 * @param {string} type
 */
export function listItemKeys({ itemKeys }, type) {
  return itemKeys.filter(({ name, onlyFor }) => name !== "type" && (onlyFor.length === 0 || onlyFor.includes(type)));
}

/**
 * @param {Editor} editor
 * @param {Key} key
 * @param {ItemTemplate[]} templates the items that can be added
 * @returns {Control}
 */
export function createListControl(editor, key, templates) {
  const rows = createElement("div");
  const readItems = () => [...rows.children].map((row) =>
    Object.fromEntries([...row.querySelectorAll("input")].filter(({ value }) => value.trim()).map(({ name, value }) => [name, quoteValue(value.trim())])));
  const commit = () => editor.setItems(key, readItems());

  /**
   * @param {Key} itemKey
   * @param {string} value
   */
  const createField = (itemKey, value) => createElement("label", { title: formatHelp(itemKey) },
    itemKey.name, createElement("input", { name: itemKey.name, value, autocomplete: "off", spellcheck: false, onchange: commit }));

  /** @param {Item} item */
  const createRow = (item) => {
    const type = unquoteValue(item.type ?? "");
    const itemKeys = listItemKeys(key, type), absentKeys = itemKeys.filter(({ name }) => !(name in item));
    const keyMenu = createElement("select", { ariaLabel: "Add a key", title: "Add a key" }, new Option("+"), ...absentKeys.map(({ name }) => new Option(name)));
    keyMenu.onchange = () => {
      const field = createField(absentKeys.splice(keyMenu.selectedIndex - 1, 1)[0], "");
      keyMenu.selectedOptions[0].remove();
      keyMenu.before(field);
      field.focus();
    };
    const row = createElement("div", { className: "item" },
      type && createElement("b", {}, type, createElement("input", { type: "hidden", name: "type", value: type })),
      ...itemKeys.filter(({ name }) => name in item).map((itemKey) => createField(itemKey, unquoteValue(item[itemKey.name]))),
      keyMenu,
      createButton("×", () => {
        row.remove();
        commit();
      }, { className: "remove", ariaLabel: "Remove this item" }));
    return row;
  };

  const addMenu = createElement("select", { name: key.path, ariaLabel: `Add to ${key.name}`, className: "add" }, new Option("Add…"), ...templates.map(({ label }) => new Option(label)));
  addMenu.onchange = () => {
    rows.append(createRow(templates[addMenu.selectedIndex - 1].create(readItems())));
    addMenu.selectedIndex = 0;
    commit();
  };
  const revertButton = createButton("↺", () => editor.setValues([[key.path, undefined]]), { className: "revert", title: "Restore the baseline's list" });
  const element = createElement("div", { className: "control list" }, createElement("span", { title: key.help }, key.name), revertButton, addMenu, rows);

  const update = () => {
    const items = editor.findKey(key.path)?.items ?? [];
    const normalize = (/** @type {Item[]} */ list) => JSON.stringify(list.map((item) => Object.entries(item).map(([name, value]) => [name, unquoteValue(value)]).sort()));
    // After an error, the rows keep what was typed, so that it can be corrected.
    const keepsInput = editor.error !== "" && rows.children.length > 0;
    if (!keepsInput && normalize(items) !== normalize(readItems())) rows.replaceChildren(...items.map(createRow));
    revertButton.hidden = !editor.isChanged(key.path);
    element.classList.toggle("changed", !revertButton.hidden);
  };
  return { element, update };
}
