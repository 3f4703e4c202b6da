// Which records can be filed unseen at a chosen precision, and whether their status follows that.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { percent, t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { field, select } from "../../parts/fields.js";
import { figure, figures, panel } from "../../parts/layout.js";
import { note } from "../../parts/messages.js";
import { requireName } from "../../parts/name.js";
import { Slot } from "../../parts/slot.js";
import { go, remember } from "../../place.js";

export const THRESHOLD_NOTES = ["imprecise", "few_records", "too_small"];
const PRECISIONS = [0.8, 0.9, 0.95, 0.98, 0.99];

const exactly = (share) => percent(share, Number.isInteger(Math.round(share * 1000) / 10) ? 0 : 1);

export function filingPanel(results, firstReport, reportFor) {
  const [body, activity] = [new Slot(), new Slot()];
  const offered = [...new Set([...PRECISIONS, firstReport.precision])].sort();
  const chooser = select(
    offered.map((each) => [each, exactly(each)]),
    { value: firstReport.precision },
  );

  async function change(method, json, question) {
    if (!(await ask(question))) return;
    activity.run(t("wait.saving"), async () => {
      await requireName();
      await call(method, path`results/${results.id}/threshold`, { json });
      if (activity.node.isConnected) go();
    });
  }

  function buttons({ threshold, following, precision }) {
    const follow = () =>
      change(
        "PUT",
        { precision },
        {
          title: t("filing.follow"),
          body: h("p", t("filing.followAbout", described(threshold, precision))),
          yes: t("filing.confirm"),
        },
      );
    const stop = () =>
      change("DELETE", undefined, {
        title: t("filing.stop"),
        body: h("p", t("filing.stopAbout")),
        yes: t("filing.stop"),
      });
    const isFollowed = following?.confidence === threshold?.confidence && following?.precision === precision;
    return (
      (threshold || following) &&
      h(
        "div.row",
        threshold && !isFollowed && h("button.primary", { onclick: follow }, t("filing.follow")),
        following && h("button", { onclick: stop }, t("filing.stop")),
      )
    );
  }

  const parts = (report) => [
    finding(report),
    report.following &&
      note("good", h("p", t("filing.following", described(report.following, report.following.precision)))),
    buttons(report),
  ];
  chooser.onchange = () => {
    remember({ precision: chooser.value });
    body.load(async () => parts(await reportFor({ precision: chooser.value })));
  };
  const top = h(
    "div.row.apart",
    h("h2", t("filing.title")),
    h("div.inline", field(t("filing.precision"), chooser)),
  );
  return panel(
    null,
    top,
    body.load(async () => parts(firstReport)),
    activity.node,
  );
}

const described = ({ confidence }, precision) => ({
  confidence: percent(confidence, 1),
  precision: exactly(precision),
});

function finding({ threshold, precision, accuracy, notes }) {
  if (threshold) {
    const values = { count: threshold.records, ...described(threshold, precision) };
    return [
      figures(
        figure(t("filing.share"), percent(threshold.share, 1), t("filing.records", values)),
        figure(t("filing.threshold"), values.confidence),
      ),
      h("p", t("filing.promise", values)),
    ];
  }
  const why = notes
    .filter(({ code }) => THRESHOLD_NOTES.includes(code))
    .map(({ message }) => h("p", message));
  return [figures(figure(t("filing.share"), "–", t(accuracy ? "filing.none" : "accuracy.tooFew"))), why];
}
