// Updates that leave unchanged elements in place, so that focus, drags and the scroll position survive.

/**
 * Makes children the content of parent, without moving those that it already has.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function reconcileChildren(parent, children) {
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/**
 * Keeps the values of one render for the next.
 * @template T
 */
export class RenderCache {
  /** @type {Map<string, T>} */
  #previous = new Map();
  /** @type {Map<string, T>} */
  #current = new Map();

  /** Discards the values that the last render did not use. */
  beginRender() {
    this.#previous = this.#current;
    this.#current = new Map();
  }

  /**
   * Returns the last render's value for id, or else a new one. No value is returned twice in a render.
   * @param {string} id
   * @param {() => T} create
   */
  getOrCreate(id, create) {
    while (this.#current.has(id)) id += "+";
    const value = this.#previous.get(id) ?? create();
    this.#current.set(id, value);
    return value;
  }
}
