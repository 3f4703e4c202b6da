// Storing and withdrawing a decision, with the questions that the server may raise.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { joined, moment, t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { labelsText } from "../../parts/labels.js";

/** Returns `{ decision }`, `{ yielded: true }` if a colleague's stands, or `{}` if called off. */
export async function decide(results, card, json) {
  try {
    return { decision: await call("PUT", path`results/${results.id}/decisions/${card.record}`, { json }) };
  } catch (problem) {
    if (problem.code === "clash") {
      const overrule = await askAboutClash(problem.details.clashes[0], json.labels);
      return overrule ? decide(results, card, { ...json, overrule }) : { yielded: true };
    }
    if (problem.code !== "new_class") throw problem;
    const change = await askAboutNewClasses(problem.details, json.labels);
    return change ? decide(results, card, { ...json, ...change }) : {};
  }
}

/** Its number keeps this from withdrawing a decision that was made since. */
export const withdraw = (results, { record, number }, overrule) =>
  call("DELETE", path`results/${results.id}/decisions/${record}`, { query: { number, overrule } });

function askAboutClash(theirs, labels) {
  const side = (title, chosen, detail) =>
    h("div.figure", h("dt", title), h("dd", h("b", labelsText(chosen))), detail);
  const body = [
    h("p", t("clash.about", theirs)),
    h(
      "dl.figures.boxed",
      side(theirs.decided_by, theirs.labels, h("dd.hint", moment(theirs.decided_at))),
      side(t("clash.you"), labels),
    ),
  ];
  return ask({ title: t("clash.title"), body, yes: t("clash.overrule"), no: t("clash.yield") });
}

async function askAboutNewClasses({ new_classes: unknown, similar }, labels) {
  // With several new names, it would not be clear which one a suggestion replaces.
  const suggestions = unknown.length === 1 ? similar : [];
  const buttons = suggestions.map((name, value) => h("button", { value }, name));
  const body = [
    h("p", t("newClass.about", { names: joined(unknown) })),
    buttons.length > 0 && h("div.stack.tight", h("h3", t("newClass.similar")), h("div.row", buttons)),
  ];
  const answer = await ask({ title: t("newClass.title"), body, yes: t("newClass.create") });
  if (answer === false) return null;
  if (answer === true) return { new_class: true };
  return {
    labels: [...new Set(labels.map((label) => (label === unknown[0] ? suggestions[answer] : label)))],
  };
}
