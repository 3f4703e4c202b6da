// The examples that a classifier was fitted on, with who labelled each.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { joined, t } from "../../language.js";
import { field, select } from "../../parts/fields.js";
import { panel, table } from "../../parts/layout.js";
import { emptyState } from "../../parts/messages.js";
import { pageOf, pager } from "../../parts/pager.js";
import { Slot } from "../../parts/slot.js";
import { currentPlace, remember } from "../../place.js";

export function examplesView({ name, classes }, { label = "" }) {
  const list = new Slot(h("div.stack"));
  const filter = select([["", t("examples.all")], ...classes.map((each) => [each, each])], { value: label });
  const columns = [
    { title: t("examples.text"), kind: "main", cell: (each) => h("p", each.text) },
    { title: t("table.class"), cell: (each) => joined(each.labels) },
    { title: t("examples.origin"), cell: (each) => t(`examples.${each.labelled_by}`) },
  ];

  async function load(signal) {
    const place = currentPlace();
    const query = { ...pageOf(place), label: place.label };
    const { total, examples } = await call("GET", path`classifiers/${name}/examples`, { query, signal });
    if (!total) return emptyState("file", t("examples.emptyTitle"), t("examples.empty"));
    return [table(columns, examples), pager(place, total)];
  }

  filter.onchange = () => {
    remember({ label: filter.value || null, offset: null });
    list.load(load);
  };
  return panel(null, h("div.fields", field(t("table.class"), filter)), list.load(load));
}
