// Labelled form controls.
import { h, newId } from "../dom.js";
import { t } from "../language.js";

export function field(label, control, hint) {
  control.id = newId();
  const help = hint && h("p.hint", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { htmlFor: control.id }, label), control, help);
}

/** `options` are pairs of a value and its text. */
export const select = (options, properties) =>
  h(
    "select",
    properties ?? {},
    options.map(([value, text]) => new Option(text, value)),
  );

export const check = (label, input) => h("label.check", input, h("span", label));

/** The browser's own complaints are in its language, which may not be the page's. */
export function explained(control, complaint) {
  control.addEventListener("invalid", () => control.setCustomValidity(complaint));
  control.addEventListener("input", () => control.setCustomValidity(""));
  return control;
}

export const textInput = (properties, complaint = t("field.required")) =>
  explained(
    h("input", { required: true, pattern: ".*\\S.*", autocomplete: "off", ...properties }),
    complaint,
  );

export function form(onSubmit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form.stack", { onsubmit }, content);
}
