// The page's state. It is kept in the URL, so reload, Back and links work.

/**
 * @typedef {{ name: string, variant: string, set: string[] }} Pin
 * @typedef {object} State
 * @property {string} baseline a variant of the file; empty is the first
 * @property {string[]} set the what-if, as the values of --set
 * @property {Pin[]} pins
 */

/** @returns {State} */
export function readState() {
  const query = new URLSearchParams(location.search);
  const pins = query.getAll("pin").map((text) => {
    const pin = new URLSearchParams(text);
    return { name: pin.get("name") ?? "", variant: pin.get("variant") ?? "", set: pin.getAll("set") };
  });
  return { baseline: query.get("variant") ?? "", set: query.getAll("set"), pins };
}

/**
 * @param {string} variant
 * @param {string[]} set
 */
function encodeWhatIf(variant, set) {
  return new URLSearchParams([...(variant ? [["variant", variant]] : []), ...set.map((setting) => ["set", setting])]);
}

/**
 * Adds a history entry for state, unless it is the current one.
 * @param {State} state
 */
export function pushState(state) {
  if (JSON.stringify(state) === JSON.stringify(readState())) return;
  const query = encodeWhatIf(state.baseline, state.set);
  for (const { name, variant, set } of state.pins) query.append("pin", String(new URLSearchParams([["name", name], ...encodeWhatIf(variant, set)])));
  history.pushState({ canUndo: true }, "", query.size > 0 ? `/?${query}` : "/");
}

/** Reports whether the previous history entry is of this page. */
export function canUndo() {
  return history.state?.canUndo === true;
}

/**
 * Splits path=value at the first = that is not inside a quoted name.
 * @param {string} setting
 * @returns {[string, string]}
 */
export function splitSetting(setting) {
  const match = /^((?:"(?:[^"\\]|\\.)*"|'[^']*'|[^=])*?)=(.*)$/s.exec(setting);
  return match ? [match[1], match[2]] : [setting, ""];
}

/**
 * Reports whether path is parent or one of its descendants.
 * @param {string} path
 * @param {string} parent
 */
export function hasPathPrefix(path, parent) {
  return path === parent || path.startsWith(`${parent}.`);
}
