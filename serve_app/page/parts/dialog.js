// A question in the browser's own modal dialog, which holds the focus and gives it back.
import { h, newId } from "../dom.js";
import { t } from "../language.js";

/**
 * Resolves to true for `yes`, to a button's value if `body` has one, and to false for `no` or
 * Escape. The focus starts on `no`, unless a field asks for it, so a stray Enter agrees to nothing.
 */
export function ask({ title, body, yes, no = t("button.cancel"), danger = false }) {
  const titleId = newId();
  const refusal = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, no);
  const consent = h(danger ? "button.primary.danger" : "button.primary", { value: "yes" }, yes);
  const content = [h("h2", { id: titleId }, title), body, h("footer.row", refusal, consent)];
  const dialog = h("dialog", { "aria-labelledby": titleId }, h("form.stack", { method: "dialog" }, content));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" || dialog.returnValue || false);
    };
  });
}
