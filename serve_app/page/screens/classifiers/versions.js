// A classifier's history, and the way back to the version before.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { moment, percent, t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { panel, table } from "../../parts/layout.js";
import { note } from "../../parts/messages.js";
import { Slot } from "../../parts/slot.js";
import { announce } from "./news.js";

export function restoreButton({ name, previous }, slot) {
  if (!previous) return null;
  async function onclick() {
    const body = h("p", t("versions.restoreAbout", { version: previous }));
    if (!(await ask({ title: t("versions.restoreTitle"), body, yes: t("versions.confirm") }))) return;
    slot.run(t("wait.saving"), async () => {
      const live = await call("POST", path`classifiers/${name}/restore`, { json: { version: previous } });
      announce(slot, live.name, "versions", note("good", h("p", t("versions.restored", live))));
    });
  }
  return h("button", { onclick }, t("versions.restore"));
}

export function versionsView(classifier) {
  const activity = new Slot();
  const live = classifier.versions.find(({ version }) => version === classifier.version);
  const what = (each) =>
    h(
      "div.row",
      h("b", t(`versions.change.${each.change}`)),
      each === live && h("span.badge.ok", t("versions.live")),
    );
  const columns = [
    { title: t("versions.change"), kind: "main", cell: what },
    { title: t("versions.version"), cell: (each) => h("code", each.version) },
    { title: t("versions.by"), cell: (each) => each.made_by },
    { title: t("table.when"), cell: (each) => each.made_at && moment(each.made_at) },
    {
      title: t("classifier.accuracy"),
      kind: "number",
      cell: (each) => each.accuracy != null && percent(each.accuracy),
    },
  ];
  const restore = restoreButton(classifier, activity);
  return panel(
    null,
    table(columns, classifier.versions),
    h("p.hint", t("versions.encoder", classifier)),
    restore && h("div.row", restore),
    activity.node,
  );
}
