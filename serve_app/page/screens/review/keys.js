// Which key presses are commands, and the list of them.
import { h } from "../../dom.js";
import { t } from "../../language.js";

/** `press(key, time)` gets the key in lower case, and returns whether it meant anything. */
export function listenForKeys(press, signal) {
  function onKeyDown(event) {
    const typing = event.isComposing || event.target.matches("input, select, textarea");
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || modified || event.repeat || document.querySelector("dialog")) return;
    if (press(event.key.toLowerCase(), event.timeStamp)) event.preventDefault();
  }
  document.addEventListener("keydown", onKeyDown, { signal });
}

export function keyHelp({ multi_label: multiLabel, classifier }) {
  const keys = [
    ["1–9", t(multiLabel ? "keys.toggle" : "keys.choose")],
    multiLabel && ["S", t("review.save")],
    ["0", t("review.none")],
    ["/", t("keys.search")],
    ["→", t("review.skip")],
    ["←", t("review.back")],
    ["U", t("keys.undo")],
    classifier && ["R", t("keys.refit")],
  ];
  const entries = keys.filter(Boolean).map(([key, text]) => [h("dt", h("kbd", key)), h("dd", text)]);
  return h("section.panel.stack.keys", h("h2", t("keys.title")), h("dl.key-list", entries));
}
