// Choosing a file, and then its columns from a preview.
import { Problem, call } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { t } from "../language.js";
import { ColumnPicker } from "./column-picker.js";
import { notices } from "./messages.js";
import { Slot } from "./slot.js";

const MOST_MEGABYTES = 32;

export class FilePicker {
  #file = null;
  #columns = null;
  #preview = new Slot(h("div.stack"));
  #caption = h("span.caption");
  #input;
  #options;

  /** `extra` is "id" or "label", the other column to pick. `query()` adds to the preview's request. */
  constructor({ label, extra, onChange, query = () => ({}) }) {
    this.#options = { extra, onChange, query };
    this.#input = h("input", { type: "file", ariaLabel: label, title: "", onchange: () => this.#take() });
    this.node = h("div.stack", h("div.drop", this.#caption, this.#input), this.#preview.node);
    this.reset();
  }

  reset() {
    this.#file = this.#columns = null;
    this.#preview.clear();
    this.#caption.classList.remove("filled");
    fill(
      this.#caption,
      icon("upload"),
      h("b", t("file.choose")),
      h("span.hint", t("file.formats", { size: MOST_MEGABYTES })),
    );
  }

  /** The body and query of a request that sends the file. */
  async request() {
    if (!this.#columns) throw new Problem(t(this.#file ? "file.notRead" : "file.missing"));
    const query = { filename: this.#file.name, ...this.#columns.query() };
    try {
      return { query, bytes: await bytesOf(this.#file) };
    } catch (problem) {
      this.reset();
      throw problem;
    }
  }

  #take() {
    const [file] = this.#input.files;
    if (!file) return;
    // Otherwise choosing the same file again, once it is mended, would fire no event.
    this.#input.value = "";
    this.#file = file;
    this.#columns = null;
    this.#caption.classList.add("filled");
    fill(this.#caption, icon("file"), h("b", file.name), h("span.hint", t("file.another")));
    this.#options.onChange(file);
    this.#preview.show((signal) => this.#previewOf(file, signal), { waiting: t("file.reading") });
  }

  async #previewOf(file, signal) {
    const query = { filename: file.name, ...this.#options.query() };
    const preview = await call("POST", "preview", { query, bytes: await bytesOf(file), signal });
    if (signal.aborted) return null;
    this.#columns = new ColumnPicker(preview, this.#options.extra);
    return [this.#columns.node, notices(preview.notices)];
  }
}

/** Read for each request: a copy kept from the preview would hide that the file has changed. */
async function bytesOf(file) {
  const values = { name: file.name, size: MOST_MEGABYTES };
  if (file.size > MOST_MEGABYTES * 2 ** 20) throw new Problem(t("file.tooLarge", values));
  try {
    return await file.arrayBuffer();
  } catch {
    throw new Problem(t("file.changed", values));
  }
}
