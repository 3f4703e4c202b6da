// Shows the screen that the URL names. A screen is `async (place, signal) => nodes`, and its
// signal is aborted when the clerk leaves it.
import { call } from "./api.js";
import { clerk } from "./clerk.js";
import { h } from "./dom.js";
import { language, t } from "./language.js";
import { linkButton } from "./parts/layout.js";
import { emptyState } from "./parts/messages.js";
import { Slot } from "./parts/slot.js";
import { drawTopBar } from "./parts/top-bar.js";
import { currentPlace, go, remember } from "./place.js";
import { classifiersScreen } from "./screens/classifiers/index.js";
import { classifyScreen } from "./screens/classify/index.js";
import { reportScreen } from "./screens/report/index.js";
import { reviewScreen } from "./screens/review/index.js";
import { signInScreen } from "./screens/sign-in.js";

const SCREENS = {
  classify: classifyScreen,
  review: reviewScreen,
  classifiers: classifiersScreen,
  report: reportScreen,
};

const screen = new Slot(document.getElementById("screen"));
let admitted = false;
let keyWasRefused = false;

async function admit() {
  try {
    clerk.keyName = (await call("GET", "me")).name;
    admitted = true;
    keyWasRefused = false;
  } catch (problem) {
    if (problem.details?.status !== 401) throw problem;
  }
}

function drawFrame() {
  const { screen: name } = currentPlace();
  document.title = `${t(`screen.${name}`)} · masm-ray`;
  drawTopBar({ screens: admitted ? Object.keys(SCREENS) : [], current: name, signOut });
}

async function route() {
  if (!Object.hasOwn(SCREENS, currentPlace().screen)) remember({ screen: "classify" });
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const wasOnTabs = document.activeElement.matches("main .tabs a");
  drawFrame();
  if (!(await screen.show(load, { onFailure: failedScreen }))) return;
  // What had the focus is gone. A clerk who is going through the tabs carries on from there.
  const first = (selector) => screen.node.querySelector(selector);
  const start = first("[autofocus]") ?? (wasOnTabs && first(".tabs [aria-current]"));
  if (!document.activeElement.matches("main *")) (start || screen.node).focus({ preventScroll: true });
}

async function load(signal) {
  if (!admitted) await admit();
  if (!admitted) return signInScreen(keyWasRefused);
  drawFrame();
  const place = currentPlace();
  return SCREENS[place.screen](place, signal);
}

function failedScreen(message) {
  const { screen: name, ...details } = currentPlace();
  const retry = h("button.primary", { onclick: route }, t("button.retry"));
  const up = Object.keys(details).length > 0 && linkButton({ screen: name }, t("error.leave"), "plain");
  return h(
    "section.panel.failed",
    { role: "alert" },
    h("h1.unseen", t(`screen.${name}`)),
    emptyState("warning", t("error.title"), message, retry, up),
  );
}

function signOut() {
  clerk.signOut();
  admitted = false;
  go();
}

// A held Enter would press one button after another, as each takes the focus.
function ignoreHeldEnter(event) {
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
}

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
addEventListener("hashchange", route);
addEventListener("clerkchange", drawFrame);
addEventListener("keydown", ignoreHeldEnter, { capture: true });
addEventListener("keyrefused", () => {
  keyWasRefused = true;
  signOut();
});
route();
