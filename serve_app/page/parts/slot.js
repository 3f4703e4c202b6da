// A place for the outcome of a request: a spinner, then the content or what went wrong.
import { Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { failure, spinner } from "./messages.js";

export class Slot {
  #latest = new AbortController();

  constructor(node = h("div.stack", { ariaLive: "polite" })) {
    this.node = node;
  }

  get busy() {
    return this.node.ariaBusy === "true";
  }

  /** Empty it. A reply that is still on its way will be dropped. */
  clear() {
    this.#latest.abort();
    this.#latest = new AbortController();
    fill(this.node).ariaBusy = "false";
  }

  /** Show what `load(signal)` gives. Returns false if something newer took its place first. */
  async show(load, { waiting = t("wait.loading"), onFailure = failure } = {}) {
    this.clear();
    const { signal } = this.#latest;
    fill(this.node, spinner(waiting)).ariaBusy = "true";
    let content;
    try {
      content = await load(signal);
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      content = onFailure(error.message);
    }
    if (signal.aborted) return false;
    fill(this.node, content).ariaBusy = "false";
    return true;
  }

  /** For a request that changes something: a second press while it runs does nothing. */
  async run(waiting, action) {
    if (this.busy) return;
    const showing = this.show(action, { waiting });
    this.node.scrollIntoView({ block: "nearest" });
    if (await showing) this.node.scrollIntoView({ block: "nearest" });
  }

  /** For a request that only reads, and so can be tried again. */
  load(load, retry = () => this.load(load)) {
    this.show(load, { onFailure: (message) => failure(message, retry) });
    return this.node;
  }
}
