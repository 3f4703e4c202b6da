// The bar above every screen: the screens, the clerk and the language.
import { clerk } from "../clerk.js";
import { fill, h, icon } from "../dom.js";
import { language, switchLanguage, t } from "../language.js";
import { go, linkTo } from "../place.js";
import { askName } from "./name.js";

export function drawTopBar({ screens, current, signOut }) {
  const links = screens.map((screen) =>
    h(
      "a",
      { href: linkTo({ screen }), ariaCurrent: screen === current ? "page" : null },
      icon(screen),
      t(`screen.${screen}`),
    ),
  );
  const otherLanguage = { onclick: switchLanguage, lang: language === "zh" ? "en" : "zh-CN" };
  fill(
    document.getElementById("top"),
    h(
      "div.brand",
      h("img", { src: new URL("../logo.svg", import.meta.url), alt: "" }),
      h("span", "masm-ray"),
    ),
    links.length > 0 && h("nav.tabs", { ariaLabel: t("top.screens") }, links),
    h(
      "div.account",
      links.length > 0 && clerk.name && nameTag(),
      h("button.quiet", otherLanguage, t("top.otherLanguage")),
      links.length > 0 && clerk.key && h("button.quiet", { onclick: signOut }, t("top.signOut")),
    ),
  );
}

function nameTag() {
  const content = [icon("person"), h("span", clerk.name)];
  if (clerk.keyName) return h("span.clerk", content);
  // Claims and undo go by the name, so the screen is drawn again for the new one.
  const onclick = async () => (await askName()) && go();
  return h("button.quiet.clerk", { onclick, title: t("name.change") }, content);
}
