// The accuracy that the audit shows, and how far the audit has come.
import { h } from "../../dom.js";
import { percent, t } from "../../language.js";
import { drawButton } from "../../parts/audit.js";
import { figure, figures, linkButton, panel } from "../../parts/layout.js";
import { Slot } from "../../parts/slot.js";
import { intervalPlot } from "./plot.js";

export function accuracyPanel(results, { accuracy, sample, multi_label: multiLabel, size_needed: needed }) {
  const activity = new Slot();
  const label = t(multiLabel ? "accuracy.exact" : "accuracy.right");
  const unfinished = results.audit?.decided < results.audit?.size;
  const interval =
    accuracy && t("accuracy.interval", { low: percent(accuracy.low, 1), high: percent(accuracy.high, 1) });
  return panel(
    t("accuracy.title"),
    figures(
      accuracy
        ? figure(label, percent(accuracy.estimate, 1), interval)
        : figure(label, "–", t("accuracy.tooFew")),
    ),
    accuracy &&
      h(
        "div.scale",
        intervalPlot(accuracy, 1),
        h(
          "div.row.apart.hint",
          { ariaHidden: "true" },
          [0, 0.5, 1].map((tick) => h("span", percent(tick))),
        ),
      ),
    h("p", t("accuracy.progress", sample)),
    h(
      "div.row",
      unfinished &&
        linkButton({ screen: "review", folder: results.id, tab: "audit" }, t("accuracy.continue")),
      drawButton(results, activity, needed ?? 2 * sample.size),
    ),
    activity.node,
  );
}
