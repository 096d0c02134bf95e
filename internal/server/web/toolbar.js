// The commands that act on the whole what-if, and the list of its settings and pins.

import { createButton, createElement } from "../../document/html/dom.js";
import { fetchReport } from "./client.js";
import { canUndo } from "./state.js";

/** @import { Editor } from "./editor.js" */

export class Toolbar {
  /**
   * @param {HTMLElement} commands
   * @param {HTMLElement} changes
   * @param {Editor} editor
   * @param {(text: string) => void} showNotice
   */
  constructor(commands, changes, editor, showNotice) {
    this.changes = changes;
    this.editor = editor;
    this.showNotice = showNotice;
    this.undoButton = createButton("Undo", () => history.back());
    this.resetButton = createButton("Reset", () => editor.setState({ set: [] }), { title: "Remove the what-if's settings" });
    this.pinName = createElement("input", { placeholder: "Name", ariaLabel: "Name of the pinned variant", maxLength: 60, onkeydown: ({ key }) => {
      if (key === "Enter") this.pinButton.click();
    } });
    this.pinButton = createButton("Pin", () => this.#pinWhatIf(), { title: "Keep this what-if on the page as a variant" });
    this.fileVariants = createElement("select", { ariaLabel: "Pin a variant of the file", onchange: () => {
      const name = this.fileVariants.value;
      editor.setState({ pins: [...editor.state.pins, { name, variant: name, set: [] }] });
    } });
    this.exportButtons = [
      createButton("Copy command", () => this.#copyText(editor.form.command)),
      createButton("Copy TOML", () => this.#copyText(editor.form.toml)),
      createButton("Download report", () => this.#downloadReport().catch((error) => showNotice(String(error)))),
    ];
    commands.append(this.undoButton, this.resetButton, createElement("span", { className: "pin-form" }, this.pinName, this.pinButton), this.fileVariants, ...this.exportButtons);
  }

  /** @param {boolean} isFormCurrent whether the form's command and TOML describe the state */
  render(isFormCurrent) {
    const { editor } = this, { set, pins, baseline } = editor.state;
    const isPinned = pins.some((pin) => pin.variant === baseline && String(pin.set) === String(set));
    this.undoButton.disabled = !canUndo();
    this.resetButton.disabled = set.length === 0;
    this.pinButton.disabled = this.pinName.disabled = set.length === 0 || isPinned || !isFormCurrent;
    for (const button of this.exportButtons) button.disabled = !isFormCurrent;

    const { variants } = editor.form;
    const unpinned = variants.filter((name) => name !== (baseline || variants[0]) && !pins.some((pin) => pin.name === name));
    this.fileVariants.replaceChildren(new Option("Compare with…"), ...unpinned.map((name) => new Option(name, name)));
    this.fileVariants.hidden = variants.length === 1;

    /** @type {(className: string, label: string, content: Node, remove: () => void) => HTMLElement} */
    const createChip = (className, label, content, remove) => createElement("span", { className }, content, createButton("×", remove, { ariaLabel: `Remove ${label}` }));
    this.changes.replaceChildren(
      ...pins.map((pin, index) => createChip("chip pin", pin.name,
        createButton(pin.name, () => editor.setState({ baseline: pin.variant, set: pin.set }), { title: `Load into the controls: ${pin.set.join(" ")}` }),
        () => editor.setState({ pins: pins.toSpliced(index, 1) }))),
      ...set.map((setting, index) => createChip("chip", setting, createElement("code", { title: setting }, setting), () => editor.setState({ set: set.toSpliced(index, 1) }))),
      set.length === 0 ? createElement("span", { className: "muted" }, "No changes to the baseline.") : "");
  }

  #pinWhatIf() {
    const { baseline, set, pins } = this.editor.state;
    let name = this.pinName.value.trim();
    for (let number = 1; !name || pins.some((pin) => pin.name === name); number++) name = `${this.pinName.value.trim() || "pin"}-${number}`;
    this.pinName.value = "";
    this.editor.setState({ pins: [...pins, { name, variant: baseline, set }] });
  }

  /** @param {string} text */
  async #copyText(text) {
    const heading = await navigator.clipboard.writeText(text).then(() => "Copied:", () => "The browser refused the clipboard. Copy this:");
    this.showNotice(`${heading}\n${text}`);
  }

  async #downloadReport() {
    const url = URL.createObjectURL(await fetchReport(this.editor.state));
    createElement("a", { href: url, download: "report.html" }).click();
    URL.revokeObjectURL(url);
  }
}
