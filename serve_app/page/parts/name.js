// Decisions say who made them, so a clerk whose key has no name is asked for one.
import { Problem } from "../api.js";
import { clerk } from "../clerk.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { ask } from "./dialog.js";
import { field, textInput } from "./fields.js";

export async function askName() {
  const input = textInput({ value: clerk.name, maxLength: 64, autocomplete: "name", autofocus: true });
  const body = [h("p", t("name.why")), field(t("name.label"), input)];
  const given = await ask({ title: t("name.title"), body, yes: t("button.continue") });
  if (given) clerk.rename(input.value.trim());
  return given;
}

export async function requireName() {
  if (!clerk.name && !(await askName())) throw new Problem(t("name.needed"));
}
