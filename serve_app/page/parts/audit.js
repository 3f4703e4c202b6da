// Drawing an audit's random sample, which both the review and the report offer.
import { call, path } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { go } from "../place.js";
import { ask } from "./dialog.js";
import { explained, field } from "./fields.js";
import { panel } from "./layout.js";
import { emptyState } from "./messages.js";
import { requireName } from "./name.js";
import { Slot } from "./slot.js";

const USUAL_SIZE = 300;

/** `slot` shows the wait, and any failure. */
export function drawButton(results, slot, suggestedSize = USUAL_SIZE) {
  const label = t(results.audit ? "audit.drawAgain" : "audit.draw");
  async function onclick() {
    const value = Math.min(suggestedSize, results.records - (results.statuses.rejected ?? 0));
    const size = explained(
      h("input", { type: "number", min: 1, required: true, autofocus: true, value }),
      t("audit.badSize"),
    );
    const body = [
      results.audit && h("p", t("audit.again")),
      field(t("audit.size"), size, t("audit.sizeHint")),
    ];
    if (!(await ask({ title: label, body, yes: t("audit.confirm") }))) return;
    slot.run(t("audit.drawing"), async () => {
      await requireName();
      await call("POST", path`results/${results.id}/audit`, { json: { size: size.valueAsNumber } });
      if (slot.node.isConnected) go({ screen: "review", folder: results.id, tab: "audit" });
    });
  }
  return h(results.audit ? "button" : "button.primary", { onclick }, label);
}

export function noAudit(results) {
  const activity = new Slot();
  return panel(
    null,
    emptyState("report", t("audit.emptyTitle"), t("audit.empty"), drawButton(results, activity)),
    activity.node,
  );
}
