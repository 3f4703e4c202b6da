// The screen that says how far one folder of results can be trusted.
import { call, path } from "../../api.js";
import { h } from "../../dom.js";
import { moment, t } from "../../language.js";
import { noAudit } from "../../parts/audit.js";
import { field, select } from "../../parts/fields.js";
import { heading, linkButton, panel } from "../../parts/layout.js";
import { emptyState, note } from "../../parts/messages.js";
import { go, remember } from "../../place.js";
import { accuracyPanel } from "./accuracy.js";
import { countsPanel } from "./counts.js";
import { THRESHOLD_NOTES, filingPanel } from "./filing.js";

export async function reportScreen(place, signal) {
  const { results: folders } = await call("GET", "results", { signal });
  const top = { title: t("screen.report"), text: t("report.about") };
  if (!folders.length) {
    const upload = linkButton({ screen: "classify", tab: "file" }, t("folders.upload"));
    return [
      heading(top),
      panel(null, emptyState("report", t("report.emptyTitle"), t("folders.empty"), upload)),
    ];
  }
  const folder = place.folder ?? (folders.find(({ id }) => id === sessionStorage.folder) ?? folders[0]).id;
  remember({ folder });
  sessionStorage.folder = folder;

  const get = (part, query) => call("GET", path`results/${folder}` + part, { query, signal });
  const reportFor = (query) => get("/report", query);
  const [results, { columns }, report] = await Promise.all([
    get(""),
    get("/columns"),
    reportFor({ precision: place.precision }),
  ]);
  const chooser = select(
    folders.map(({ id, name, made_at: at }) => [id, at ? `${name} · ${moment(at)}` : name]),
    { value: folder },
  );
  chooser.onchange = () => go({ screen: "report", folder: chooser.value });
  // The panels say these themselves.
  const limits = report.notes.filter(
    ({ code }) => !["no_audit", "undecided", ...THRESHOLD_NOTES].includes(code),
  );
  return [
    heading(top, field(t("report.folder"), chooser)),
    limits.length > 0 &&
      note(
        "caution",
        limits.map(({ message }) => h("p", message)),
      ),
    report.sample
      ? h("div.columns", accuracyPanel(results, report), filingPanel(results, report, reportFor))
      : noAudit(results),
    countsPanel(report, columns, reportFor),
  ];
}
