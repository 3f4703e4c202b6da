// A classifier's classes, which can be renamed, merged and retired.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { number, t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { explained, field, select, textInput } from "../../parts/fields.js";
import { link, panel, table } from "../../parts/layout.js";
import { note } from "../../parts/messages.js";
import { Slot } from "../../parts/slot.js";
import { announce } from "./news.js";

// For each refusal that the clerk may overrule, the field that does so.
const CONFIRMATIONS = { merge: "merge", slower: "force" };

/** Gives null if the clerk calls it off. */
async function changeClasses(name, json) {
  try {
    return await call("POST", path`classifiers/${name}/classes`, { json });
  } catch (problem) {
    const confirmation = CONFIRMATIONS[problem.code];
    if (!confirmation) throw problem;
    const body = h("p", t(`classes.${problem.code}About`, json));
    const agreed = await ask({ title: t("classes.sure"), body, yes: t("button.continue"), danger: true });
    return agreed ? changeClasses(name, { ...json, [confirmation]: true }) : null;
  }
}

export function classesView({ name, class_details: classes }) {
  const activity = new Slot();
  const consequence = () => [
    h("p", t("classes.follow")),
    name === "default" && h("p.hint", t("classifier.defaultStays")),
  ];

  function change(json, done) {
    activity.run(t("wait.fitting"), async () => {
      const changed = await changeClasses(name, json);
      if (changed) announce(activity, changed.name, "classes", note("good", h("p", done)));
    });
  }

  const askTo = (verb, label, content) =>
    ask({
      title: t(`classes.${verb}Title`, { label }),
      body: [content, consequence()],
      yes: t(`classes.${verb}`),
      danger: verb !== "rename",
    });

  async function rename(label) {
    const input = textInput({ value: label, autofocus: true });
    if (!(await askTo("rename", label, field(t("classes.newName"), input)))) return;
    const to = input.value.trim();
    if (to !== label) change({ rename: label, to }, t("classes.renamed", { label, to }));
  }

  async function merge(label) {
    const others = classes.filter((each) => each.label !== label).map((each) => [each.label, each.label]);
    const choice = select([["", t("classes.choose")], ...others], { required: true, autofocus: true });
    const target = explained(choice, t("field.required"));
    if (!(await askTo("merge", label, field(t("classes.into"), target)))) return;
    const to = target.value;
    change({ rename: label, to, merge: true }, t("classes.merged", { label, to }));
  }

  async function retire(label) {
    if (!(await askTo("retire", label, h("p", t("classes.retireAbout"))))) return;
    change({ retire: label }, t("classes.retired", { label }));
  }

  const button = (action, key, label) =>
    h(
      "button.quiet",
      { onclick: () => activity.busy || action(label), ariaLabel: `${t(key)} ${label}` },
      t(key),
    );
  const actions = ({ label }) => [
    button(rename, "classes.rename", label),
    button(merge, "classes.merge", label),
    button(retire, "classes.retire", label),
  ];
  const examples = ({ label, examples: count }) =>
    link({ screen: "classifiers", classifier: name, tab: "examples", label }, number(count));
  const columns = [
    {
      title: t("table.class"),
      kind: "main",
      cell: ({ label, description }) => [h("b", label), description && h("p.clamped.muted", description)],
    },
    { title: t("classifier.tab.examples"), kind: "number", cell: examples },
    { title: t("classes.decisions"), kind: "number", cell: (each) => number(each.decisions) },
    { title: t("table.actions"), kind: "actions", cell: actions },
  ];
  return panel(null, activity.node, table(columns, classes));
}
