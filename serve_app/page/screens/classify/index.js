// The screen that classifies one text or a file.
import { call } from "../../api.js";
import { t } from "../../language.js";
import { field, select } from "../../parts/fields.js";
import { heading, tabOf, tabs } from "../../parts/layout.js";
import { remember } from "../../place.js";
import { fileView } from "./file.js";
import { textView } from "./text.js";

const VIEWS = { text: textView, file: fileView };

export async function classifyScreen(place, signal) {
  const names = (await call("GET", "classifiers", { signal })).classifiers.map(({ name }) => name);
  const value = [place.classifier, localStorage.classifier, "default"].find((name) => names.includes(name));
  const chooser = select(
    names.map((name) => [name, name]),
    { value },
  );
  const tab = tabOf(place, VIEWS);
  const view = VIEWS[tab](() => chooser.value, place);

  function noteChoice() {
    localStorage.classifier = chooser.value;
    remember({ classifier: chooser.value });
  }
  noteChoice();
  chooser.onchange = () => {
    noteChoice();
    view.clear();
  };

  const title = t("screen.classify");
  return [
    heading({ title, text: t("classify.about") }, field(t("classify.classifier"), chooser)),
    tabs(title, { screen: "classify" }, tab, { text: t("classify.text"), file: t("classify.file") }),
    view.node,
  ];
}
