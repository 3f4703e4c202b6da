// Two versions on the same records: their accuracies, and the answers that changed.
import { h } from "../../dom.js";
import { percent, points, t } from "../../language.js";
import { labelsText } from "../../parts/labels.js";
import { figure, figures, panel, table } from "../../parts/layout.js";

/** `comparison` is null if there were no decisions to judge on. */
export function outcomePanel(headline, { comparison, sentences }, ...actions) {
  return panel(
    t("refit.outcome"),
    headline,
    comparison && accuracies(comparison),
    h(
      "div.stack.tight",
      sentences.map((sentence) => h("p", sentence)),
    ),
    h("div.row", actions),
    comparison?.changes.length > 0 && changedAnswers(comparison.changes),
  );
}

function accuracies({ before, after, low, high }) {
  const interval = t("interval", { low: points(low), high: points(high) });
  return figures(
    figure(t("comparison.before"), percent(before, 1)),
    figure(t("comparison.after"), percent(after, 1)),
    figure(t("comparison.change"), points(after - before), interval),
  );
}

function changedAnswers(changes) {
  const answer = (label, { labels }) => {
    const verdict = labels.includes(label) ? "right" : "wrong";
    return h(`span.${verdict}`, label, h("span.unseen", ` (${t(`comparison.${verdict}`)})`));
  };
  const columns = [
    { title: t("table.record"), kind: "main", cell: (each) => h("p.clamped", each.text) },
    { title: t("comparison.truth"), cell: (each) => labelsText(each.labels) },
    { title: t("comparison.before"), cell: (each) => answer(each.before, each) },
    { title: t("comparison.after"), cell: (each) => answer(each.after, each) },
  ];
  const summary = h("summary", t("comparison.changes", { count: changes.length }));
  return h("details", summary, table(columns, changes));
}
