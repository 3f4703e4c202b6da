// Refitting on people's decisions. A refit that is worse waits here until someone accepts it.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { t } from "../../language.js";
import { link, panel } from "../../parts/layout.js";
import { note } from "../../parts/messages.js";
import { Slot } from "../../parts/slot.js";
import { outcomePanel } from "./comparison.js";
import { announce } from "./news.js";
import { restoreButton } from "./versions.js";

let lastRefit = null;

export function refitView(classifier) {
  const { name, decisions, results } = classifier;
  const activity = new Slot();

  async function refit() {
    const made = await call("POST", path`classifiers/${name}/refit`, { json: {} });
    lastRefit = made.held_back ? null : made;
    announce(activity, made.name, "refit");
  }

  const sources = results.map((each) => h("li", link({ screen: "review", folder: each.id }, each.name)));
  const outcome = classifier.held_back ? heldBack(classifier, activity) : justRefitted(classifier, activity);
  const onclick = () => activity.run(t("wait.fitting"), refit);
  const button = h(
    outcome ? "button" : "button.primary",
    { onclick, autofocus: !outcome },
    t("refit.button"),
  );
  return [
    outcome,
    panel(
      t("refit.title"),
      h("p", decisions ? t("refit.about", { count: decisions }) : t("refit.nothing")),
      name === "default" && h("p.hint", t("classifier.defaultStays")),
      sources.length > 0 && h("div.stack.tight", h("h3", t("refit.sources")), h("ul.sources", sources)),
      h("div.row", button),
      activity.node,
    ),
  ];
}

function justRefitted(classifier, slot) {
  if (lastRefit?.name !== classifier.name || lastRefit.version !== classifier.version) return null;
  const isBetter = lastRefit.comparison?.judged_on === "audit" && lastRefit.comparison.low > 0;
  const headline = note(isBetter ? "good" : "info", h("p", t("refit.live", classifier)));
  return outcomePanel(headline, lastRefit, restoreButton(classifier, slot));
}

function heldBack({ name, held_back: verdict }, slot) {
  async function discard() {
    await call("DELETE", path`classifiers/${name}/held-back`);
    announce(slot, name, "refit", note("good", h("p", t("refit.discarded"))));
  }
  async function accept() {
    const live = await call("POST", path`classifiers/${name}/accept`);
    announce(slot, live.name, "versions", note("good", h("p", t("refit.live", live))));
  }
  const button = (selector, text, action) =>
    h(selector, { onclick: () => slot.run(t("wait.saving"), action) }, text);
  return outcomePanel(
    note("caution", h("p", t("refit.heldBack"))),
    verdict,
    button("button.primary", t("refit.discard"), discard),
    button("button", t("refit.accept"), accept),
  );
}
