// The order of the controls, and the search for any other key.

import { createElement } from "../../document/html/dom.js";
import { createKeyControl } from "./controls.js";
import { createEventList } from "./events.js";
import { createPolicyControl, createPolicyPicker, listAttachedPolicies, listPolicyKeys } from "./policy.js";
import { reconcileChildren, RenderCache } from "./reconcile.js";
import { createServiceControl, createTrafficControl, listServiceKeys } from "./service.js";

/**
 * @import { Key } from "./client.js"
 * @import { Control } from "./controls.js"
 * @import { Editor } from "./editor.js"
 */

const maxSearchResults = 30;

export class Sidebar {
  /** @type {RenderCache<Control>} */
  #cache = new RenderCache();
  /** @type {Control[]} */
  #controls = [];
  #serviceName = "";
  #search = createElement("input", { type: "search", placeholder: "Find any key, such as boot_time", ariaLabel: "Find a key", oninput: () => this.render() });

  /**
   * @param {HTMLElement} element
   * @param {Editor} editor
   */
  constructor(element, editor) {
    this.element = element;
    this.editor = editor;
  }

  render() {
    this.#cache.beginRender();
    this.#controls = [];
    this.#addControl(["search"], () => ({ element: this.#search }));
    const query = this.#search.value.trim().toLowerCase();
    if (query) this.#addSearchResults(query);
    else this.#addCommonControls();
    reconcileChildren(this.element, this.#controls.map(({ element }) => element));
    for (const control of this.#controls) control.update?.();
  }

  /**
   * @param {unknown[]} inputs all that create depends on; the last render's control is reused while they are equal
   * @param {() => Control} create
   */
  #addControl(inputs, create) {
    this.#controls.push(this.#cache.getOrCreate(JSON.stringify(inputs), create));
  }

  /**
   * @param {"h2" | "h3" | "p"} tag
   * @param {string} text
   */
  #addText(tag, text) {
    this.#addControl([tag, text], () => ({ element: createElement(tag, {}, text) }));
  }

  /**
   * @param {string} label
   * @param {string[]} names
   * @param {string} selected
   * @param {(name: string) => void} onSelect
   */
  #addMenu(label, names, selected, onSelect) {
    const menuId = `menu:${label}`;
    this.#addControl([label, names], () => {
      /** @type {HTMLSelectElement} */
      const menu = createElement("select", { id: menuId, onchange: () => onSelect(menu.value) }, ...names.map((name) => new Option(name, name)));
      return { element: createElement("div", { className: "control menu" }, createElement("label", { htmlFor: menuId }, label), menu) };
    });
    for (const menu of this.#controls.at(-1)?.element.querySelectorAll("select") ?? []) menu.value = selected;
  }

  /**
   * @param {Key[]} keys
   * @param {(editor: Editor, key: Key) => Control} create
   * @param {Record<string, string>} dependencies for some keys, the sibling whose value their control depends on
   */
  #addKeys(keys, create, dependencies) {
    const { editor } = this;
    for (const key of keys) {
      const dependency = key.name in dependencies && editor.getValue(`${key.table}.${dependencies[key.name]}`);
      this.#addControl([key.path, editor.getBaselineValue(key.path), dependency], () => create(editor, key));
    }
  }

  #addCommonControls() {
    const { editor } = this, { variants, services } = editor.form;
    if (variants.length > 1 || editor.state.baseline) {
      this.#addMenu("Baseline", variants, editor.state.baseline || variants[0], (name) => editor.setState({ baseline: name === editor.form.variants[0] ? "" : name }));
    }
    this.#addControl(["traffic"], () => createTrafficControl(editor));

    const service = services.find(({ name }) => name === this.#serviceName) ?? services[0];
    if (services.length === 1) this.#addText("h2", `Service ${service.name}`);
    else {
      this.#addMenu("Service", services.map(({ name }) => name), service.name, (name) => {
        this.#serviceName = name;
        this.render();
      });
    }
    this.#addKeys(listServiceKeys(editor, service), createServiceControl, { memory: "cpu" });

    this.#addText("h2", "Policies");
    this.#addControl([service, editor.form.policies], () => createPolicyPicker(editor, service));
    for (const policy of listAttachedPolicies(editor, service)) {
      const others = services.filter((other) => other !== service && listAttachedPolicies(editor, other).includes(policy)).map(({ name }) => name);
      this.#addText("h3", others.length > 0 ? `${policy.name} (also scales ${others.join(", ")})` : policy.name);
      this.#addKeys(listPolicyKeys(editor, policy), createPolicyControl, { target: "metric" });
    }

    this.#addText("h2", "Events");
    this.#addText("p", "Click a chart to put a deploy, a spike or a task loss at that time.");
    this.#addKeys(editor.form.keys.filter(({ path }) => path === "event"), createEventList, {});
  }

  /** @param {string} query */
  #addSearchResults(query) {
    const words = query.split(/[\s_]+/);
    const isMatch = (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
    const { keys } = this.editor.form;
    const matches = [...new Set([...keys.filter(({ path }) => isMatch(path)), ...keys.filter(({ path, help }) => isMatch(`${path} ${help}`))])];
    for (const key of matches.slice(0, maxSearchResults)) {
      this.#addControl(["result", key.path], () => {
        const control = createKeyControl(this.editor, key);
        control.element.querySelector("label")?.prepend(createElement("small", {}, key.table));
        control.element.classList.add("search-result");
        control.element.querySelector(".help")?.removeAttribute("hidden");
        return control;
      });
    }
    if (matches.length === 0) this.#addText("p", "No key matches.");
    if (matches.length > maxSearchResults) this.#addText("p", `${matches.length - maxSearchResults} more keys match; add a word.`);
  }
}
