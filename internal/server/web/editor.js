// The what-if that the controls read and change.

import { hasPathPrefix, splitSetting } from "./state.js";

/**
 * @import { Form, Key } from "./client.js"
 * @import { State } from "./state.js"
 */

/**
 * Converts a TOML value to what a user would type: a string loses its quotes.
 * @param {string} toml
 */
export function unquoteValue(toml) {
  return /^"(?:[^"\\]|\\.)*"$/.test(toml) ? String(JSON.parse(toml)) : toml;
}

/**
 * Converts what a user typed to a TOML value.
 * @param {string} text
 */
export function quoteValue(text) {
  return /^([+-]?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(text) ? text : JSON.stringify(text);
}

/** @param {Record<string, string>[]} items TOML values by key */
export function formatTableList(items) {
  return `[${items.map((item) => `{${Object.entries(item).map(([name, value]) => `${name}=${value}`).join(", ")}}`).join(", ")}]`;
}

export class Editor {
  /**
   * @param {State} state
   * @param {Form} form
   * @param {(state: State, isDragging: boolean) => void} onChange
   */
  constructor(state, form, onChange) {
    this.state = state;
    this.form = form;
    this.onChange = onChange;
    this.error = "";
  }

  /** @param {string} path */
  findKey(path) {
    return this.form.keys.find((key) => key.path === path);
  }

  /** Returns the what-if's value without quotes, even if the server refused it. @param {string} path */
  getValue(path) {
    const setting = this.state.set.map(splitSetting).findLast(([other]) => other === path);
    return setting?.[1].trim() ? setting[1].replace(/^"([^"\\]*)"$/, "$1") : unquoteValue(this.findKey(path)?.value ?? "");
  }

  /** @param {string} path */
  getBaselineValue(path) {
    return unquoteValue(this.form.baselineKeys[path]?.value ?? "");
  }

  /** Reports whether a setting changes path, or anything under it. @param {string} path */
  isChanged(path) {
    return this.state.set.some((setting) => hasPathPrefix(splitSetting(setting)[0], path));
  }

  /**
   * Sets values, in order. A value of undefined, or the baseline's own, removes the settings of that path.
   * @param {[string, string | undefined][]} entries
   * @param {boolean} isDragging more changes follow, so this one is not an undo step
   */
  setValues(entries, isDragging = false) {
    let { set } = this.state;
    for (const [path, value] of entries) {
      set = set.filter((setting) => !hasPathPrefix(splitSetting(setting)[0], path));
      const isInherited = value === this.getBaselineValue(path) && this.form.baselineKeys[path]?.isDerived === false
        && !set.some((setting) => hasPathPrefix(path, splitSetting(setting)[0]));
      if (value !== undefined && !isInherited) set.push(`${path}=${value}`);
    }
    this.setState({ set }, isDragging);
  }

  /**
   * @param {Partial<State>} changes
   * @param {boolean} isDragging
   */
  setState(changes, isDragging = false) {
    this.state = { ...this.state, ...changes };
    this.onChange(this.state, isDragging);
  }

  /**
   * Replaces a list of tables. It is always set whole, because indices would differ between variants and saves.
   * @param {Key} key
   * @param {Record<string, string>[]} items
   */
  setItems(key, items) {
    const isInherited = items.length === 0 && this.getBaselineValue(key.path) === "";
    this.setValues([[key.path, isInherited ? undefined : formatTableList(items)]]);
  }
}
