// Uploading a file, and the counts of what became of its records.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { t } from "../../language.js";
import { form } from "../../parts/fields.js";
import { FilePicker } from "../../parts/file-picker.js";
import { linkButton, panel } from "../../parts/layout.js";
import { note, notices } from "../../parts/messages.js";
import { deleteButton, describe, downloadButton, statusCounts } from "../../parts/results.js";
import { Slot } from "../../parts/slot.js";
import { remember } from "../../place.js";

export function fileView(classifier, place) {
  const outcome = new Slot();
  const query = () => ({ classifier: classifier() });
  const picker = new FilePicker({ label: t("upload.label"), extra: "id", onChange: clear, query });

  const entry = panel(
    null,
    form(
      () => outcome.run(t("wait.classifying"), upload),
      picker.node,
      note("info", h("p", t("upload.kept"))),
      h("div.row", h("button.primary", t("upload.button"))),
    ),
  );

  function clear() {
    outcome.clear();
    entry.hidden = false;
    remember({ folder: null });
  }

  async function upload(signal) {
    const request = await picker.request();
    const results = await call("POST", "results", { ...request, query: { ...request.query, ...query() } });
    return finish(results, signal);
  }

  function finish(results, signal) {
    if (signal.aborted || !outcome.node.isConnected) return null;
    remember({ folder: results.id });
    picker.reset();
    entry.hidden = true;
    return summary(results, clear);
  }

  if (place.folder) {
    outcome.load(async (signal) => finish(await call("GET", path`results/${place.folder}`), signal));
  }
  return { node: h("div.stack", entry, outcome.node), clear };
}

function summary(results, startAgain) {
  const activity = new Slot();
  return panel(
    null,
    h(
      "div",
      h("h2", t("upload.done", { name: results.name, count: results.records })),
      h("p.hint", describe(results)),
    ),
    statusCounts(results),
    notices(results.notices),
    h(
      "div.row",
      linkButton({ screen: "review", folder: results.id }, t("upload.review")),
      downloadButton(results, activity),
      h("button", { onclick: startAgain }, t("upload.another")),
      deleteButton(results, activity, startAgain),
    ),
    activity.node,
  );
}
