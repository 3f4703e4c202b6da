// A file's columns with their first cells. Each is a row here, so that any number fit a phone.
import { Problem } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { field, select } from "./fields.js";

const CELLS_SHOWN = 3;

export class ColumnPicker {
  #names;
  #boxes;
  #extra;
  #extraChoice;

  constructor(preview, extra) {
    const names = (this.#names = preview.columns);
    this.#extra = extra;
    this.#boxes = names.map((name) =>
      h("input", { type: "checkbox", ariaLabel: name, checked: preview.text_columns.includes(name) }),
    );
    // Options go by number, as a select would change the spaces and line breaks in a name.
    this.#extraChoice = select([[-1, t(`columns.${extra}.none`)], ...names.entries()], {
      value: names.indexOf(preview[`${extra}_column`]),
    });
    const rows = names.map((name, at) => {
      const cells = preview.rows
        .map((row) => row[at])
        .filter(Boolean)
        .slice(0, CELLS_SHOWN);
      return h(
        "label.column",
        this.#boxes[at],
        h("b", name),
        h(
          "span.cells",
          cells.map((cell) => h("span", cell)),
        ),
      );
    });
    this.node = h(
      "div.stack",
      h(
        "fieldset",
        h("legend", t("columns.text")),
        h("p.hint", t("columns.textHint")),
        h("div.column-list", rows),
      ),
      h("div.fields", field(t(`columns.${extra}`), this.#extraChoice)),
    );
  }

  query() {
    const text = this.#names.filter((_, at) => this.#boxes[at].checked);
    if (!text.length) throw new Problem(t("columns.noText"));
    return { text_column: text, [`${this.#extra}_column`]: this.#names[this.#extraChoice.value] };
  }
}
