// The decisions that count in a folder, newest first. Each can be changed or withdrawn.
import { call, path } from "../../api.js";
import { clerk } from "../../clerk.js";
import { h } from "../../dom.js";
import { moment, t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { check } from "../../parts/fields.js";
import { labelsText } from "../../parts/labels.js";
import { linkButton, panel, table } from "../../parts/layout.js";
import { emptyState, toast } from "../../parts/messages.js";
import { requireName } from "../../parts/name.js";
import { pageOf, pager } from "../../parts/pager.js";
import { Slot } from "../../parts/slot.js";
import { go } from "../../place.js";
import { withdraw } from "./deciding.js";

export async function decisionsView(results, place, signal) {
  const query = { ...pageOf(place), by: place.by };
  const { total, decisions } = await call("GET", path`results/${results.id}/decisions`, { query, signal });
  const queue = { screen: "review", folder: results.id };
  if (!total && !place.by) {
    return panel(
      null,
      emptyState(
        "review",
        t("decisions.emptyTitle"),
        t("decisions.empty"),
        linkButton(queue, t("decisions.start")),
      ),
    );
  }
  const activity = new Slot();

  async function confirmWithdrawal(decision) {
    const body = h(
      "p",
      t("decisions.withdrawAbout", { by: decision.decided_by, labels: labelsText(decision.labels) }),
    );
    const title = t("decisions.withdrawTitle", decision);
    if (!(await ask({ title, body, yes: t("decisions.withdraw"), danger: true }))) return;
    activity.run(t("wait.saving"), async () => {
      await requireName();
      await withdraw(results, decision, true);
      toast(t("review.undone", decision));
      if (activity.node.isConnected) go();
    });
  }

  const actions = (each) => [
    linkButton({ ...queue, record: each.record }, t("decisions.change"), "quiet"),
    h("button.quiet.danger", { onclick: () => confirmWithdrawal(each) }, t("decisions.withdraw")),
  ];
  const columns = [
    {
      title: t("table.record"),
      kind: "main",
      cell: (each) => [h("b", each.id), h("p.clamped.muted", each.text)],
    },
    { title: t("decisions.decision"), cell: (each) => labelsText(each.labels) },
    {
      title: t("decisions.by"),
      cell: (each) => h("div", each.decided_by, h("p.hint.time", moment(each.decided_at))),
    },
    { title: t("table.actions"), kind: "actions", cell: actions },
  ];
  const onchange = () => go({ ...place, offset: null, by: place.by ? null : clerk.name });
  const mine = check(
    t("decisions.mine"),
    h("input", { type: "checkbox", checked: Boolean(place.by), onchange }),
  );
  return panel(
    null,
    h("div.row.apart", h("h2", t("decisions.title", { count: total })), (clerk.name || place.by) && mine),
    activity.node,
    decisions.length > 0 && table(columns, decisions),
    pager(place, total),
  );
}
