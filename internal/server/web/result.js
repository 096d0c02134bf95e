// The result: the blocks of report.html, which the server renders and escapes.

import { createButton, queryAll } from "../../document/html/dom.js";
import { mountBlocks } from "../../document/html/page.js";
import { reconcileChildren, RenderCache } from "./reconcile.js";

/** @param {string} html */
function parseBlocks(html) {
  return [...new DOMParser().parseFromString(`<!doctype html><body>${html}`, "text/html").body.children];
}

export class ResultView {
  /** Blocks by their HTML, so that a result replaces only those that differ. @type {RenderCache<Element>} */
  #cache = new RenderCache();

  /**
   * @param {HTMLElement} element
   * @param {(settings: string[]) => void} applySettings
   */
  constructor(element, applySettings) {
    this.element = element;
    this.applySettings = applySettings;
    // A link to a finding only scrolls, because each history entry is an undo step.
    element.onclick = (event) => {
      if (!(event.target instanceof Element)) return;
      const target = document.getElementById(event.target.closest("a")?.hash.slice(1) ?? "");
      if (!target) return;
      event.preventDefault();
      target.scrollIntoView({ block: "center" });
    };
  }

  /** @param {string} html */
  showResult(html) {
    // A summary's numbers change with the result.
    const getSummary = (/** @type {Element} */ details) => details.firstElementChild?.textContent.replace(/[\d,]+/g, "");
    const openSummaries = queryAll("details[open]", this.element).map(getSummary);
    this.#cache.beginRender();
    reconcileChildren(this.element, parseBlocks(html).map((block) => this.#cache.getOrCreate(block.outerHTML, () => {
      if (block.matches("details")) block.toggleAttribute("open", openSummaries.includes(getSummary(block)));
      const settings = block.getAttribute("data-settings");
      if (settings) block.querySelector("pre")?.after(createButton("Apply this fix", () => this.applySettings(JSON.parse(settings)), { className: "apply" }));
      return block;
    })));
    this.element.classList.remove("streaming");
    mountBlocks();
  }

  /** Replaces the first chart with that of a run in progress. @param {string} html */
  showPartialChart(html) {
    const figure = parseBlocks(html).find((block) => block.matches("figure")), previous = this.element.querySelector("figure");
    if (!(figure instanceof HTMLElement)) return;
    // The panels of errors appear only when the run reaches them.
    figure.style.minHeight = `${previous?.offsetHeight ?? 0}px`;
    if (previous) previous.replaceWith(figure);
    else this.element.append(figure);
    this.element.classList.add("streaming");
    mountBlocks();
  }
}
