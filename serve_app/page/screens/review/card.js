// One record, with the classes to choose from.
import { fill, h } from "../../dom.js";
import { moment, t } from "../../language.js";
import { classCells, labelsText, statusBadge } from "../../parts/labels.js";
import { failure, note } from "../../parts/messages.js";
import { matching } from "./search.js";

const NUMBER_KEYS = 9;

export class Card {
  #list = h("div.choices", { role: "group", ariaLabel: t("review.classes") });
  #complaint = h("div.stack");
  #search;
  #offered;
  #chosen;
  #results;
  #actions;

  /** `actions` has `decide(labels)`, `skip()` and, if there is a record to go back to, `back()`. */
  constructor(card, results, left, actions) {
    this.card = card;
    this.#results = results;
    this.#actions = actions;
    this.#chosen = new Set(card.decision?.labels ?? (results.multi_label ? card.guess : []));
    this.#offered = card.blind ? results.classes.map((label) => ({ label })) : [...card.choices];
    this.#search = h("input", {
      type: "search",
      autocomplete: "off",
      ariaLabel: t("review.search"),
      placeholder: t("review.search"),
      oninput: () => this.#drawChoices(),
    });
    const picker = h(
      "div.stack.tight",
      { onkeydown: (event) => this.#steer(event) },
      this.#search,
      this.#list,
    );
    this.node = h("div.stack", this.#about(left), picker, this.#complaint, this.#buttons());
    this.#drawChoices();
  }

  /** Returns whether the key meant anything. */
  press(key) {
    const numbered = this.#list.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
    if (numbered) numbered.click();
    else if (key === "0") this.#actions.decide([]);
    else if (key === "/") this.#search.focus();
    else if (key === "s" && this.#results.multi_label) this.#save();
    else return false;
    return true;
  }

  #about(left) {
    const { id, text, status, blind, parent, decision } = this.card;
    const badge = blind ? h("span.badge", t("review.blind")) : status && !decision && statusBadge(status);
    const decided = decision && {
      by: decision.decided_by,
      labels: labelsText(decision.labels),
      time: moment(decision.decided_at),
    };
    return [
      h(
        "div.row.apart",
        h("div.row", h("h2", t("review.record", { id })), badge),
        h("p.hint.left", t("review.left", { count: left })),
      ),
      h("blockquote.record", { tabIndex: 0 }, text.trim().replace(/\n\s*\n/g, "\n\n")),
      parent && h("p.hint", t("review.parent", { parent })),
      decided && note("info", h("p", t("review.decided", decided))),
      blind && h("p.hint", t("review.blindAbout")),
    ];
  }

  #buttons() {
    const { decide, skip, back } = this.#actions;
    const button = (selector, text, action) =>
      h(selector, { onclick: singly(action), disabled: !action }, text);
    return h(
      "div.row.apart.card-buttons",
      h(
        "div.row",
        this.#results.multi_label && button("button.primary", t("review.save"), () => this.#save()),
        button("button", t("review.none"), () => decide([])),
      ),
      h("div.row", button("button", t("review.back"), back), button("button", t("review.skip"), skip)),
    );
  }

  #drawChoices() {
    // Every chosen class is listed, so that none is saved or dropped unseen.
    const unlisted = [...this.#chosen].filter((name) => !this.#offered.some(({ label }) => label === name));
    this.#offered.push(...unlisted.map((label) => ({ label })));
    const typed = this.#search.value.trim();
    const choices = typed ? matching(typed, this.#results.classes) : this.#offered;
    // In a long list of all the classes, numbers on the first few would favour them.
    const numbered = !typed && (!this.card.blind || choices.length <= NUMBER_KEYS);
    this.#list.classList.toggle("searching", Boolean(typed));
    this.#list.classList.toggle("long", !typed && !numbered);
    fill(
      this.#list,
      choices.map((choice, at) => this.#choiceButton(choice, numbered && at < NUMBER_KEYS ? at + 1 : null)),
    );
    fill(this.#complaint);
  }

  #choiceButton(choice, key) {
    const { multi_label: multiLabel } = this.#results;
    const chosen = this.#chosen.has(choice.label);
    const onclick = multiLabel
      ? () => this.#toggle(choice.label)
      : singly(() => this.#actions.decide([choice.label]));
    return h(
      chosen ? "button.choice.chosen" : "button.choice",
      {
        onclick,
        value: choice.label,
        ariaPressed: multiLabel ? String(chosen) : null,
        "aria-keyshortcuts": key,
      },
      key && h("kbd", { ariaHidden: "true" }, String(key)),
      classCells(choice),
      choice.isNew && h("span.badge", t("review.newClass")),
    );
  }

  #toggle(label) {
    if (this.#search.value.trim() || !this.#chosen.has(label)) this.#chosen.add(label);
    else this.#chosen.delete(label);
    this.#search.value = "";
    this.#drawChoices();
    [...this.#list.children].find(({ value }) => value === label).focus();
  }

  #save() {
    if (this.#chosen.size) this.#actions.decide([...this.#chosen]);
    else fill(this.#complaint, failure(t("review.chooseOne")));
  }

  /** In the search field and its list: the arrows move, Enter takes the first match, Escape leaves. */
  #steer(event) {
    // Safari ends the composition before the Enter that confirms it, which only keyCode gives away.
    if (event.isComposing || event.keyCode === 229) return;
    const stops = [this.#search, ...this.#list.children];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Escape") this.#leaveSearch();
    else if (event.key !== "Enter" || event.target !== this.#search) return;
    else if (!event.repeat && this.#search.value.trim()) stops[1].click();
    event.preventDefault();
  }

  #leaveSearch() {
    this.#search.value = "";
    this.#drawChoices();
    this.node.closest("[tabindex]").focus();
  }
}

/** The second click of a double click would land on the next record. */
const singly = (action) => (click) => click.detail > 1 || action();
