// Making a classifier, from a file of examples or from the names of its classes alone.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { t } from "../../language.js";
import { ask } from "../../parts/dialog.js";
import { check, explained, field, form, textInput } from "../../parts/fields.js";
import { FilePicker } from "../../parts/file-picker.js";
import { panel } from "../../parts/layout.js";
import { note, notices } from "../../parts/messages.js";
import { Slot } from "../../parts/slot.js";
import { announce } from "./news.js";

const LETTER = "a-z0-9\\u3400-\\u4dbf\\u4e00-\\u9fff";
const NAME_PATTERN = `[${LETTER}][${LETTER}_\\-]{0,63}`;

export function createView() {
  const outcome = new Slot();
  const name = textInput(
    { pattern: NAME_PATTERN, autofocus: true, autocapitalize: "none" },
    t("create.nameHint"),
  );
  const multiLabel = h("input", { type: "checkbox" });
  const picker = new FilePicker({
    label: t("create.examples"),
    extra: "label",
    onChange: () => outcome.busy || outcome.clear(),
  });
  const classNames = explained(h("textarea", { rows: 7, required: true }), t("field.required"));
  const namesField = field(t("create.names"), classNames, t("create.namesHint"));
  const [fromFile, fromNames] = [true, false].map((checked) =>
    h("input", { type: "radio", name: "source", checked }),
  );

  function showSource() {
    picker.node.hidden = !fromFile.checked;
    namesField.hidden = classNames.disabled = fromFile.checked;
  }

  async function request() {
    // Unticked, it is left to the examples, which may hold lists of labels.
    const multi_label = multiLabel.checked || undefined;
    const where = path`classifiers/${name.value}`;
    if (fromNames.checked) {
      const labels = classNames.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
      return [where, { json: { labels, multi_label } }];
    }
    const { bytes, query } = await picker.request();
    return [`${where}/examples`, { bytes, query: { ...query, multi_label } }];
  }

  async function create() {
    const wanted = name.value;
    const [where, options] = await request();
    const made = await call("PUT", where, { ...options, headers: { "If-None-Match": "*" } }).catch(
      async (problem) => {
        if (problem.code !== "exists") throw problem;
        return (await askToReplace(wanted)) && call("PUT", where, options);
      },
    );
    if (!made) return name.select();
    const ready = t("create.done", { name: made.name, count: made.classes.length });
    announce(outcome, made.name, "classes", note("good", h("p", ready)), notices(made.notices));
  }

  showSource();
  const sources = h(
    "div.stack.tight",
    check(t("create.fromFile"), fromFile),
    check(t("create.fromNames"), fromNames),
  );
  return panel(
    null,
    form(
      () => outcome.run(t("wait.fitting"), create),
      h("div.fields", field(t("create.name"), name, t("create.nameHint"))),
      h("fieldset", { onchange: showSource }, h("legend", t("create.source")), sources),
      picker.node,
      namesField,
      check(t("create.multi"), multiLabel),
      h("div.row", h("button.primary", t("create.button"))),
      outcome.node,
    ),
  );
}

const askToReplace = (name) =>
  ask({
    title: t("create.takenTitle", { name }),
    body: h("p", t("create.taken")),
    yes: t("create.replace"),
    no: t("create.otherName"),
    danger: true,
  });
