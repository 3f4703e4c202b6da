// Reviewing records one at a time: the doubtful ones, or an audit's sample.
//
// Keys and clicks count only while `#ready`. That is false from the moment that a request starts
// until the next card is on the screen, and stays false if the request fails.
import { Problem, call, path } from "../../api.js";
import { fill, h } from "../../dom.js";
import { t } from "../../language.js";
import { noAudit } from "../../parts/audit.js";
import { labelsText } from "../../parts/labels.js";
import { link } from "../../parts/layout.js";
import { failure, spinner } from "../../parts/messages.js";
import { requireName } from "../../parts/name.js";
import { go, remember } from "../../place.js";
import { Card } from "./card.js";
import { decide, withdraw } from "./deciding.js";
import { allDone, heldByOthers, refitPlace } from "./finished.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { Recent } from "./recent.js";

export async function queueView(results, place, signal) {
  if (place.tab === "audit" && !results.audit) return noAudit(results);
  await requireName();
  const queue = new Queue(results, place.tab, signal);
  queue.start(place.record);
  return queue.node;
}

class Queue {
  #card = null;
  #ready = false;
  #shownAt = 0;
  #trail = [];
  #stage = h(
    "section.panel.stage",
    { tabIndex: -1, ariaLabel: t("review.stage") },
    spinner(t("wait.loading")),
  );
  #announcement = h("div.unseen", { role: "status" });
  #results;
  #name;
  #signal;
  #recent;
  #firstClasses;

  constructor(results, name, signal) {
    this.#results = results;
    this.#firstClasses = results.classes;
    this.#name = name;
    this.#signal = signal;
    this.#recent = new Recent(results, () => this.#undo());
    const refit = results.classifier && h("p.hint", link(refitPlace(results), t("review.refit")));
    this.node = h(
      "div.review-desk",
      this.#stage,
      h("aside.stack", this.#recent.node, keyHelp(results), refit),
      this.#announcement,
    );
    listenForKeys((key, pressedAt) => pressedAt >= this.#shownAt && this.#press(key), signal);
  }

  start(record) {
    return this.#step(async () => {
      await this.#recent.load();
      return { record };
    });
  }

  /** Returns whether the key meant anything. */
  #press(key) {
    if (!this.#ready) return false;
    const action = {
      u: () => this.#undo(),
      arrowleft: () => this.#back(),
      arrowright: () => this.#skip(),
      r: this.#results.classifier && (() => go(refitPlace(this.#results))),
    }[key];
    if (!action) return this.#card?.press(key);
    action();
    return true;
  }

  #decide(labels) {
    if (!this.#ready) return;
    const { card } = this.#card;
    this.#step(async () => {
      const { decision, yielded } = await decide(this.#results, card, { labels }).catch((problem) => {
        throw new Problem(t("review.notSaved", { id: card.id, reason: problem.message }));
      });
      if (!decision && !yielded) return null;
      this.#trail.push(card.record);
      if (decision) this.#noteDecision(decision);
      return {};
    }, card.record);
  }

  #noteDecision(decision) {
    this.#recent.add(decision);
    this.#results.classes = [...new Set([...this.#results.classes, ...decision.labels])];
    const labels = labelsText(decision.labels);
    fill(this.#announcement, t("review.saved", { id: decision.id, labels }));
  }

  #skip() {
    if (!this.#ready || !this.#card) return;
    const { record } = this.#card.card;
    this.#trail.push(record);
    this.#step(async () => ({ skip: record }));
  }

  #back() {
    if (this.#ready && this.#trail.length) this.#step(async () => ({ record: this.#trail.pop() }));
  }

  #undo() {
    const decision = this.#recent.latest;
    if (!this.#ready || !decision) return;
    this.#step(async () => {
      await withdraw(this.#results, decision);
      fill(this.#announcement, t("review.undone", decision));
      this.#trail = this.#trail.filter((record) => record !== decision.record);
      await this.#recent.load();
      // A class that was added by mistake goes with its decision. Asking is slow on large results.
      if (decision.labels.some((label) => !this.#firstClasses.includes(label))) {
        Object.assign(this.#results, await call("GET", path`results/${this.#results.id}`));
      }
      return { record: decision.record };
    }, decision.record);
  }

  /**
   * Run `action`, then show the card that it asks for, or leave the card as it is if it gives null.
   * If the action itself fails, the way on is to look at `record` again.
   */
  async #step(action, record) {
    this.#setReady(false);
    this.#stage.ariaBusy = "true";
    fill(this.#announcement);
    try {
      const wanted = await action();
      record = null;
      if (wanted) await this.#showNext(wanted);
      this.#setReady(true);
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      this.#card = null;
      const resume = () => this.start(record);
      fill(this.#stage, failure(error.message, resume, t("review.resume")));
      this.#stage.querySelector("button").focus();
    }
    this.#stage.ariaBusy = "false";
  }

  #setReady(ready) {
    this.#ready = ready;
    this.#shownAt = performance.now();
    this.#recent.enabled = ready;
  }

  async #showNext(wanted) {
    const json = { queue: this.#name, ...wanted };
    const where = path`results/${this.#results.id}/next`;
    const { card, left, preparing } = await call("POST", where, { json, signal: this.#signal });
    if (this.#signal.aborted) return;
    remember({ record: wanted.record });
    if (!card && preparing) {
      fill(this.#stage, spinner(t("review.preparing")));
      await new Promise((resolve) => setTimeout(resolve, 1000));
      return this.#showNext(wanted);
    }
    const actions = {
      decide: (labels) => this.#decide(labels),
      skip: () => this.#skip(),
      back: this.#trail.length ? () => this.#back() : null,
    };
    this.#card = card && new Card(card, this.#results, left, actions);
    const lookAgain = () => this.#ready && this.start();
    fill(
      this.#stage,
      this.#card?.node ?? (left ? heldByOthers(left, lookAgain) : allDone(this.#results, this.#name)),
    );
    // The focus stays on the stage, so a screen reader would not notice the new record.
    this.#announcement.append(
      h("p", card ? `${t("review.record", card)}: ${card.text}` : this.#stage.innerText),
    );
    this.#stage.focus({ preventScroll: true });
    if (this.#stage.getBoundingClientRect().top < 0) this.#stage.scrollIntoView();
  }
}
