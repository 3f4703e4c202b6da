// Every folder of results: the nightly ones, then the uploads.
import { call } from "../../api.js";
import { h } from "../../dom.js";
import { moment, t } from "../../language.js";
import { heading, link, linkButton, panel, table } from "../../parts/layout.js";
import { emptyState } from "../../parts/messages.js";
import { deleteButton } from "../../parts/results.js";
import { Slot } from "../../parts/slot.js";
import { go } from "../../place.js";

export async function foldersView(signal) {
  const { results } = await call("GET", "results", { signal });
  const top = { title: t("screen.review"), text: t("folders.about") };
  const upload = linkButton({ screen: "classify", tab: "file" }, t("folders.upload"));
  if (!results.length)
    return [
      heading(top),
      panel(null, emptyState("review", t("folders.emptyTitle"), t("folders.empty"), upload)),
    ];

  const activity = new Slot();
  const [nightly, uploads] = ["nightly", "upload"].map((wanted) =>
    results.filter(({ kind }) => kind === wanted),
  );
  const actions = (each) => [
    linkButton({ screen: "review", folder: each.id }, t("screen.review"), "quiet"),
    linkButton({ screen: "report", folder: each.id }, t("screen.report"), "quiet"),
    deleteButton(each, activity, go),
  ];
  const name = {
    title: t("folders.name"),
    kind: "main",
    cell: (each) => link({ screen: "review", folder: each.id }, h("b", each.name)),
  };
  const last = { title: t("table.actions"), kind: "actions", cell: actions };
  const classifier = { title: t("classify.classifier"), cell: (each) => each.classifier };
  const by = { title: t("folders.by"), cell: (each) => each.made_by };
  const when = { title: t("table.when"), cell: (each) => each.made_at && moment(each.made_at) };
  return [
    heading(top, upload),
    activity.node,
    nightly.length > 0 && panel(t("results.nightly"), table([name, classifier, when, last], nightly)),
    uploads.length > 0 &&
      panel(
        t("folders.uploads"),
        h("p.hint", t("folders.kept")),
        table([name, classifier, by, when, last], uploads),
      ),
  ];
}
