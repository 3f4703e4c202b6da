// What stands in a card's place when there is none to show.
import { h } from "../../dom.js";
import { t } from "../../language.js";
import { linkButton } from "../../parts/layout.js";
import { emptyState } from "../../parts/messages.js";

export const refitPlace = ({ classifier }) => ({ screen: "classifiers", classifier, tab: "refit" });

export function heldByOthers(count, lookAgain) {
  const again = h("button", { onclick: lookAgain }, t("review.lookAgain"));
  return emptyState("person", t("review.heldTitle"), t("review.held", { count }), again);
}

export function allDone(results, queue) {
  const report = linkButton({ screen: "report", folder: results.id }, t("summary.report"));
  const refit = results.classifier && linkButton(refitPlace(results), t("refit.button"), "plain");
  return emptyState("done", t(`review.${queue}DoneTitle`), t(`review.${queue}Done`), report, refit);
}
