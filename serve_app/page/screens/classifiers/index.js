// The screen that lists the classifiers, makes one, or manages one.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { number, percent, t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { figure, figures, heading, link, linkButton, panel, tabOf, table, tabs } from "../../parts/layout.js";
import { toast } from "../../parts/messages.js";
import { Slot } from "../../parts/slot.js";
import { go } from "../../place.js";
import { classesView } from "./classes.js";
import { createView } from "./create.js";
import { examplesView } from "./examples.js";
import { refitView } from "./refit.js";
import { takeNews } from "./news.js";
import { versionsView } from "./versions.js";

const VIEWS = { classes: classesView, examples: examplesView, refit: refitView, versions: versionsView };
const LIST = { screen: "classifiers" };

export async function classifiersScreen(place, signal) {
  const back = { place: LIST, text: t("classifiers.all") };
  if (place.create)
    return [heading({ title: t("create.title"), text: t("create.about"), back }), createView()];
  if (!place.classifier) return listView(signal);

  const classifier = await call("GET", path`classifiers/${place.classifier}/overview`, { signal });
  const { name } = classifier;
  const tab = tabOf(place, VIEWS);
  const labels = Object.fromEntries(Object.keys(VIEWS).map((each) => [each, t(`classifier.tab.${each}`)]));
  const activity = new Slot();
  const use = linkButton({ screen: "classify", classifier: name }, t("classifier.use"), "plain");
  return [
    heading(
      { title: name, text: describe(classifier), back },
      h("div.row", use, deleteButton(name, activity)),
    ),
    activity.node,
    takeNews(name),
    panel(null, headlines(classifier), classifier.accuracy && h("p.hint", t("classifier.rough"))),
    tabs(t("screen.classifiers"), { ...LIST, classifier: name }, tab, labels),
    await VIEWS[tab](classifier, place, signal),
  ];
}

async function listView(signal) {
  const { classifiers } = await call("GET", "classifiers", { signal });
  const nameCell = ({ name }) => [
    link({ ...LIST, classifier: name }, h("b", name)),
    name === "default" && h("p.hint", t("classifiers.default")),
  ];
  const use = ({ name }) =>
    linkButton({ screen: "classify", classifier: name }, t("classifier.use"), "quiet");
  const columns = [
    { title: t("create.name"), kind: "main", cell: nameCell },
    { title: t("versions.version"), cell: ({ version }) => h("code", version) },
    { title: t("table.actions"), kind: "actions", cell: use },
  ];
  const create = linkButton({ ...LIST, create: "file" }, t("create.title"));
  return [
    heading({ title: t("screen.classifiers"), text: t("classifiers.about") }, create),
    panel(null, table(columns, classifiers)),
  ];
}

const describe = ({ multi_label: multiLabel, parents }) => [
  h("span.fact", t(multiLabel ? "classifier.multi" : "classifier.single")),
  parents.length > 0 && h("span.fact", t("classifier.nested")),
];

function headlines({ accuracy, classes, decisions }) {
  const basis =
    accuracy &&
    t("classifier.accuracyBasis", {
      low: percent(accuracy.low),
      high: percent(accuracy.high),
      count: accuracy.tested,
    });
  return figures(
    figure(
      t("classifier.accuracy"),
      accuracy ? percent(accuracy.estimate) : "–",
      basis ?? t("classifier.noAccuracy"),
    ),
    figure(t("classifier.tab.classes"), number(classes.length)),
    figure(t("classifier.decisions"), number(decisions)),
  );
}

function deleteButton(name, slot) {
  if (name === "default") return null;
  async function onclick() {
    const body = h("p", t("delete.classifierAbout"));
    if (!(await ask({ title: t("delete.title", { name }), body, yes: t("delete.button"), danger: true })))
      return;
    slot.run(t("delete.waiting"), async () => {
      await call("DELETE", path`classifiers/${name}`);
      toast(t("delete.done", { name }));
      if (slot.node.isConnected) go(LIST);
    });
  }
  return h("button.quiet.danger", { onclick }, t("delete.button"));
}
