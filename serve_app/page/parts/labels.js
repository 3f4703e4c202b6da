// Statuses, classes and confidences, drawn the same way on every screen.
import { h, sized } from "../dom.js";
import { joined, percent, t } from "../language.js";

export const STATUSES = ["ok", "review", "unknown", "rejected"];

export const statusBadge = (status) => h(`span.badge.${status}`, t(`status.${status}`));

export const labelsText = (labels) => (labels.length ? joined(labels) : t("review.none"));

/** A class's name, then its confidence as a bar and a number. */
export function classCells({ label, confidence }) {
  const name = h("span.class-name", label);
  if (confidence == null) return [name];
  return [name, sized(h("span.bar"), { share: confidence }), h("span.share", percent(confidence))];
}
