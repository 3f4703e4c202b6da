// The screen that reviews one folder of results, or lists the folders.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { t } from "../../language.js";
import { heading, linkButton, panel, tabOf, tabs } from "../../parts/layout.js";
import { deleteButton, describe, downloadButton, statusCounts } from "../../parts/results.js";
import { Slot } from "../../parts/slot.js";
import { go } from "../../place.js";
import { decisionsView } from "./decisions.js";
import { foldersView } from "./folders.js";
import { queueView } from "./queue.js";

const VIEWS = { doubtful: queueView, audit: queueView, decisions: decisionsView, summary: summaryView };

export async function reviewScreen(place, signal) {
  if (!place.folder) return foldersView(signal);
  const results = await call("GET", path`results/${place.folder}`, { signal });
  sessionStorage.folder = results.id;
  const tab = tabOf(place, VIEWS);
  const labels = Object.fromEntries(Object.keys(VIEWS).map((name) => [name, t(`review.tab.${name}`)]));
  const back = { place: { screen: "review" }, text: t("review.all") };
  const activity = new Slot();
  return [
    heading({ title: results.name, text: describe(results), back }, downloadButton(results, activity)),
    activity.node,
    tabs(t("screen.review"), { screen: "review", folder: results.id }, tab, labels),
    await VIEWS[tab](results, { ...place, tab }, signal),
  ];
}

function summaryView(results) {
  const activity = new Slot();
  return panel(
    t("summary.title", { count: results.records, decided: results.decided }),
    statusCounts(results),
    h("p.hint", t("summary.about")),
    h(
      "div.row",
      linkButton({ screen: "report", folder: results.id }, t("summary.report"), "plain"),
      deleteButton(results, activity, () => go({ screen: "review" })),
    ),
    activity.node,
  );
}
