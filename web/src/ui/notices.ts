// Messages that float over the page. One to a topic: a newer one takes the older one's place.

import { writeClipboard } from "./clipboard";
import { type Dom, el } from "./dom";
import { messageOf } from "./format";

export interface Notice {
  topic: string;
  text: string;
  /** Problems stay until they are dismissed; good news fades. */
  problem?: boolean;
  /** Of work under way, which dismisses it when it is done. */
  isLasting?: boolean;
  action?: { label: string; run(): void };
}

const GOOD_NEWS_MS = 4000;

export class Notices {
  readonly #shown = new Map<string, HTMLElement>();

  constructor(private readonly dom: Dom) {}

  readonly dismiss = (topic: string): void => {
    this.#shown.get(topic)?.remove();
    this.#shown.delete(topic);
  };

  readonly notify = ({ topic, text, problem = false, isLasting, action }: Notice): void => {
    this.dismiss(topic);
    const notice = el(
      "div",
      { className: problem ? "notice problem" : "notice", role: problem ? "alert" : null },
      el("p", {}, text),
      action ? el("button", { className: "button", onclick: action.run }, action.label) : null,
      el(
        "button",
        { className: "icon-button", ariaLabel: "Dismiss", onclick: () => this.dismiss(topic) },
        this.dom.icon("close"),
      ),
    );
    this.#shown.set(topic, notice);
    this.dom.byId("notices").append(notice);
    if (!problem && !isLasting && !action) setTimeout(() => notice.remove(), GOOD_NEWS_MS);
  };

  /** A rejection handler that tells the user what failed, and why. */
  readonly reportFailure = (what: string) => (error: unknown) =>
    this.notify({ topic: what, text: `${what} ${messageOf(error)}`, problem: true });

  readonly copy = (text: string | Promise<string>, what: string): void => {
    writeClipboard(text).then(
      () => this.notify({ topic: "copy", text: `${what} copied.` }),
      this.reportFailure(`${what} could not be copied.`),
    );
  };

  readonly offerUpdate = (apply: () => void): void => {
    const text = "A new version of Kernelpad is ready.";
    this.notify({ topic: "update", text, action: { label: "Update", run: apply } });
  };
}
