// Asks for the key. It is kept only once the server has taken it.
import { Problem, call } from "../api.js";
import { clerk } from "../clerk.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { check, field, form, textInput } from "../parts/fields.js";
import { note } from "../parts/messages.js";
import { Slot } from "../parts/slot.js";
import { go } from "../place.js";

/** A header cannot carry most other characters, and a Chinese input method types them easily. */
function checkCharacters(key) {
  const characters = [...key];
  const at = characters.findIndex((character) => !/[ -~]/.test(character));
  if (at >= 0) throw new Problem(t("key.badCharacter", { position: at + 1, character: characters[at] }));
}

export function signInScreen(keyWasRefused) {
  const input = textInput({ type: "password", autocomplete: "current-password", autofocus: true });
  const reveal = h("input", {
    type: "checkbox",
    onchange: () => (input.type = reveal.checked ? "text" : "password"),
  });
  const outcome = new Slot();
  if (keyWasRefused) outcome.node.append(note("caution", h("p", t("key.refused"))));

  async function signIn() {
    const key = input.value.trim();
    input.select();
    checkCharacters(key);
    await call("GET", "me", { key }).catch((problem) => {
      throw problem.details.status === 401 ? new Problem(t("key.wrong")) : problem;
    });
    clerk.signIn(key);
    go();
  }

  return h(
    "section.panel.sign-in",
    form(
      () => outcome.run(t("key.checking"), signIn),
      h("div.stack.tight", h("h1", t("key.title")), h("p.muted", t("key.about"))),
      field(t("key.label"), input),
      check(t("key.show"), reveal),
      outcome.node,
      h("button.primary", t("key.button")),
    ),
  );
}
