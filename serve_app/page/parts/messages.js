// What the page says about itself: waiting, failure, notices and empty screens.
import { fill, h, icon } from "../dom.js";
import { t } from "../language.js";

const ICONS = { info: "info", good: "done", caution: "warning", bad: "warning" };
let toastTimer;

export const spinner = (text) => h("p.waiting", text);

export const note = (tone, ...content) =>
  h(`div.note.${tone}`, icon(ICONS[tone]), h("div.stack.tight", ...content));

export const notices = (texts = []) =>
  texts.length > 0 &&
  note(
    "info",
    texts.map((text) => h("p", text)),
  );

export function failure(message, retry, retryLabel = t("button.retry")) {
  const node = note("bad", h("p", message));
  node.role = "alert";
  if (retry) node.append(h("button", { type: "button", onclick: () => retry() }, retryLabel));
  return node;
}

export const emptyState = (picture, title, text, ...actions) =>
  h(
    "div.empty",
    icon(picture),
    h("h2", title),
    h("p.muted", text),
    actions.length > 0 && h("div.row", actions),
  );

/** Confirms something that is done. Nothing that the clerk must act on goes here. */
export function toast(text) {
  const region = document.getElementById("toast");
  fill(region, h("p", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(region), 5000);
}
