// The clerk's own last decisions. Undo takes back the first of them, also after a reload.
import { call, path } from "../../api.js";
import { clerk } from "../../clerk.js";
import { fill, h, icon } from "../../dom.js";
import { t } from "../../language.js";
import { labelsText } from "../../parts/labels.js";
import { panel } from "../../parts/layout.js";

const SHOWN = 3;

export class Recent {
  #decisions = [];
  #list = h("ul.entries.recent");
  #results;
  #button;

  constructor(results, undo) {
    this.#results = results;
    this.#button = h(
      "button.quiet",
      { onclick: (click) => click.detail > 1 || undo() },
      icon("undo"),
      t("recent.undo"),
    );
    this.node = panel(null, h("div.row.apart", h("h2", t("recent.title")), this.#button), this.#list);
  }

  get latest() {
    return this.#decisions[0];
  }

  set enabled(enabled) {
    this.#button.disabled = !enabled || !this.latest;
  }

  async load() {
    const query = { by: clerk.name, limit: SHOWN };
    this.#show((await call("GET", path`results/${this.#results.id}/decisions`, { query })).decisions);
  }

  add(decision) {
    this.#show([decision, ...this.#decisions.filter(({ record }) => record !== decision.record)]);
  }

  #show(decisions) {
    this.#decisions = decisions.slice(0, SHOWN);
    const items = this.#decisions.map((each) =>
      h("li", h("b", labelsText(each.labels)), h("p.hint", t("review.record", each))),
    );
    fill(this.#list, items.length ? items : h("li.hint", t("recent.empty")));
  }
}
