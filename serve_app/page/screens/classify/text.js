// One pasted text, and its answer with the reasons.
import { call } from "../../api.js";
import { h } from "../../dom.js";
import { t } from "../../language.js";
import { explained, field, form } from "../../parts/fields.js";
import { classCells, statusBadge } from "../../parts/labels.js";
import { panel } from "../../parts/layout.js";
import { emptyState } from "../../parts/messages.js";
import { Slot } from "../../parts/slot.js";

const RUNNERS_UP = ["", "_2", "_3"];

export function textView(classifier) {
  const answer = new Slot(h("div.stack.answer", { ariaLive: "polite" }));
  const input = explained(
    h("textarea", { rows: 9, required: true, placeholder: t("text.placeholder") }),
    t("field.required"),
  );

  function clear() {
    answer.clear();
    answer.node.append(emptyState("classify", t("text.emptyTitle"), t("text.empty")));
  }

  async function classify(signal) {
    const json = {
      records: [{ text: input.value }],
      classifier: classifier(),
      top_k: RUNNERS_UP.length,
      reasons: true,
    };
    return answerParts((await call("POST", "classify", { json, signal })).results[0]);
  }

  const entry = form(
    () => answer.run(t("wait.classifying"), classify),
    field(t("text.label"), input),
    h("div.row", h("button.primary", t("text.button")), h("span.hint.keys", t("text.shortcut"))),
  );
  input.oninput = clear;
  input.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing && !event.repeat)
      entry.requestSubmit();
  };
  clear();
  return { node: h("div.columns", panel(null, entry), panel(null, answer.node)), clear };
}

/** Every label that applies, then the runners-up. */
function ranked(result) {
  const { labels = [result.label], label_confidences: confidences = [result.confidence] } = result;
  const given = labels.map((label, at) => ({ label, confidence: confidences[at], applies: true }));
  const others = RUNNERS_UP.map((end) => ({
    label: result[`label${end}`],
    confidence: result[`confidence${end}`],
  }));
  return [...given, ...others.filter(({ label }) => label && !labels.includes(label))];
}

function answerParts(result) {
  const { status, parent, words, nearest_examples: nearest } = result;
  const top = h("div.row.apart", h("h2", t("text.answer")), statusBadge(status));
  if (status === "rejected") return [top, h("p", t("text.rejected"))];
  const section = (title, content) => h("div.stack.tight", h("h3", title), content);
  const classRow = (each) => h(each.applies ? "div.choice.chosen" : "div.choice", classCells(each));
  const example = ({ label, text }) => h("li", h("b", label), h("p.clamped", text));
  return [
    top,
    status !== "ok" && h("p.muted", t(`text.${status}`)),
    h("div.stack.tight", ranked(result).map(classRow)),
    parent &&
      section(
        t("text.parent"),
        h("div.choice.parent", classCells({ label: parent, confidence: result.parent_confidence })),
      ),
    words?.length > 0 &&
      section(
        t("text.words"),
        h(
          "div.row",
          words.map((word) => h("mark", word)),
        ),
      ),
    nearest?.length > 0 && section(t("text.nearest"), h("ul.entries", nearest.map(example))),
  ];
}
