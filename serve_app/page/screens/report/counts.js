// Counts by class, corrected for the classifier's errors: of all records, or by month or column.
import { fill, h } from "../../dom.js";
import { number, t } from "../../language.js";
import { field, select } from "../../parts/fields.js";
import { panel, table } from "../../parts/layout.js";
import { Slot } from "../../parts/slot.js";
import { currentPlace, remember } from "../../place.js";
import { intervalPlot } from "./plot.js";

const MONTH = "month";

const className = ({ label }) => label ?? t("review.none");
const groupName = ({ name }) => name ?? t("counts.blank");

export function countsPanel(overall, columns, reportFor) {
  const body = new Slot(h("div.stack"));
  // The server takes `month` for the month of classifying, unless the input has such a column.
  const byMonth = columns.some((name) => name.toLowerCase() === MONTH) ? [] : [[MONTH, t("counts.month")]];
  const by = select([["", t("counts.whole")], ...byMonth, ...columns.map((name) => [name, name])], {
    value: currentPlace().by ?? "",
  });
  const classes = overall.classes.filter(({ label }) => label != null).map(({ label }) => [label, label]);
  const only = select([["", t("examples.all")], ...classes], { value: currentPlace().label ?? "" });
  const onlyField = field(t("table.class"), only);
  let report;

  async function draw() {
    onlyField.hidden = !by.value;
    const { classes: counts, groups, corrected } = await report;
    if (!by.value) return countsTable(t("table.class"), className, counts, corrected);
    if (!only.value) return groups.map((group) => groupDetails(group, corrected, groups.length === 1));
    const ofClass = (group) => ({
      raw: 0,
      ...group.classes.find(({ label }) => label === only.value),
      name: group.name,
    });
    return countsTable(by.selectedOptions[0].text, groupName, groups.map(ofClass), corrected);
  }

  function load() {
    report = by.value ? reportFor({ by: by.value }) : overall;
    body.load(draw, load);
  }

  by.onchange = () => {
    remember({ by: by.value || null });
    load();
  };
  only.onchange = () => {
    remember({ label: only.value || null });
    body.load(draw, load);
  };
  load();
  return panel(
    t("counts.title"),
    h("p.hint", t(overall.corrected ? "counts.corrected" : "counts.uncorrected")),
    h("div.fields", field(t("counts.by"), by), onlyField),
    body.node,
  );
}

/** Its table is made when it is opened, as there may be thousands of groups. */
function groupDetails(group, corrected, open) {
  const content = h("div");
  const ontoggle = () => fill(content, countsTable(t("table.class"), className, group.classes, corrected));
  const summary = h(
    "summary",
    groupName(group),
    h("span.hint", t("filing.records", { count: group.records })),
  );
  return h("details.group", { ontoggle, open }, summary, content);
}

function countsTable(title, nameOf, rows, corrected) {
  const most = rows.reduce((largest, { raw, high }) => Math.max(largest, raw, high ?? 0), 1);
  const ifEstimated = (cell) => (row) => (row.estimate == null ? "–" : cell(row));
  const key = h(
    "div.row.legend",
    h("span.raw", t("counts.raw")),
    corrected && h("span.estimate", t("counts.legend")),
  );
  const columns = [
    { title, kind: "main", cell: nameOf },
    { title: t("counts.raw"), kind: "number", cell: (row) => number(row.raw) },
    corrected && {
      title: t("counts.estimate"),
      kind: "number",
      cell: ifEstimated((row) => h("b", number(row.estimate))),
    },
    corrected && {
      title: t("counts.interval"),
      kind: "number",
      cell: ifEstimated((row) => `${number(row.low)}–${number(row.high)}`),
    },
    { title: t("counts.chart"), kind: "chart", cell: (row) => intervalPlot(row, most) },
  ];
  return h("div.stack.tight.counts", corrected && key, table(columns.filter(Boolean), rows));
}
