// What several screens do with a folder of results: describe, count, download and delete it.
import { call, download, path } from "../api.js";
import { h, icon, sized } from "../dom.js";
import { language, moment, number, t } from "../language.js";
import { ask } from "./dialog.js";
import { check, field, select } from "./fields.js";
import { STATUSES, statusBadge } from "./labels.js";
import { note, toast } from "./messages.js";

export function describe({ kind, classifier, made_at: at, made_by: by }) {
  const facts = [
    t(`results.${kind}`),
    classifier && t("results.classifier", { classifier }),
    by,
    at && moment(at),
  ];
  return facts.filter(Boolean).map((fact) => h("span.fact", fact));
}

export function statusCounts({ statuses, reasons }) {
  const count = (status) => statuses[status] ?? 0;
  const segments = STATUSES.filter(count).map((status) =>
    sized(h(`span.${status}`), { share: count(status) }),
  );
  const entries = STATUSES.map((status) =>
    h("div.figure", h("dt", statusBadge(status)), h("dd.value", number(count(status)))),
  );
  const why = reasons.map(({ reason, records }) => h("p", t("results.reason", { reason, count: records })));
  return [
    h("div.segments", segments),
    h("dl.figures.statuses", entries),
    why.length > 0 && note("caution", why),
  ];
}

/** `slot` shows the wait, and any failure. */
export function downloadButton(results, slot) {
  async function onclick() {
    const format = select(
      [
        ["xlsx", t("download.xlsx")],
        ["csv", "CSV (.csv)"],
      ],
      { autofocus: true },
    );
    format.value = results.kind === "upload" && /\.(xls[xmb]?|ods)$/i.test(results.name) ? "xlsx" : "csv";
    const boxes = STATUSES.map((value) => h("input", { type: "checkbox", value, checked: true }));
    const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
    const onchange = () => boxes[0].setCustomValidity(ticked().length ? "" : t("download.noStatus"));
    const choices = h(
      "div.stack.tight",
      boxes.map((box) => check(t(`status.${box.value}`), box)),
    );
    const body = [
      h("p", t("download.about")),
      field(t("download.format"), format),
      h("fieldset", { onchange }, h("legend", t("download.statuses")), choices),
    ];
    if (!(await ask({ title: t("download.title"), body, yes: t("download.button") }))) return;
    const status = ticked().length < STATUSES.length ? ticked() : [];
    slot.run(t("download.waiting"), () =>
      download(path`results/${results.id}/download`, { to: format.value, language, status }),
    );
  }
  return h("button", { type: "button", onclick }, icon("download"), t("download.button"));
}

export function deleteButton(results, slot, onDeleted) {
  if (results.kind !== "upload") return null;
  const { name } = results;
  async function onclick() {
    const body = h("p", t("delete.uploadAbout"));
    if (!(await ask({ title: t("delete.title", { name }), body, yes: t("delete.button"), danger: true })))
      return;
    slot.run(t("delete.waiting"), async () => {
      await call("DELETE", path`results/${results.id}`);
      toast(t("delete.done", { name }));
      if (slot.node.isConnected) onDeleted();
    });
  }
  return h(
    "button.quiet.danger",
    { type: "button", onclick, ariaLabel: t("delete.named", { name }) },
    t("delete.button"),
  );
}
