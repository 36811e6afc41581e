// Messages that float over the page. One to a topic: a newer one takes the older one's place.

import { writeClipboard } from "./clipboard";
import { type Dom, el, focusIn } from "./dom";
import { messageOf } from "./format";

export interface Notice {
  topic: string;
  text: string;
  /** A problem or an offer stays until the user goes on to something else; good news fades. */
  problem?: boolean;
  /** Its cause outlasts whatever the user does next, and its owner dismisses it when that is gone. */
  isLasting?: boolean;
  action?: { label: string; run(): void };
}

const GOOD_NEWS_MS = 4000;

export class Notices {
  readonly #shown = new Map<string, HTMLElement>();
  /** The topics of those that are about the user's last deed. */
  readonly #passing = new Set<string>();

  constructor(private readonly dom: Dom) {}

  readonly dismiss = (topic: string): void => {
    const notice = this.#shown.get(topic);
    if (notice && focusIn(notice)) notice.closest("main")?.focus({ preventScroll: true });
    notice?.remove();
    this.#shown.delete(topic);
    this.#passing.delete(topic);
  };

  /** For when the user has changed the program, or gone to another. */
  readonly forgetPassing = (): void => {
    for (const topic of this.#passing) this.dismiss(topic);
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
    if (isLasting) return;
    if (problem || action) this.#passing.add(topic);
    else setTimeout(() => this.#shown.get(topic) === notice && this.dismiss(topic), GOOD_NEWS_MS);
  };

  /**
   * Call it as an attempt starts, which takes away the last one's failure. It gives a rejection
   * handler that tells the user what failed, and why.
   */
  readonly reportFailure = (what: string, topic = what) => {
    this.dismiss(topic);
    return (error: unknown) =>
      this.notify({ topic, text: `${what} ${messageOf(error)}`, problem: true });
  };

  readonly copy = (text: string | Promise<string>, what: string): void => {
    writeClipboard(text).then(
      () => this.notify({ topic: "copy", text: `${what} copied.` }),
      this.reportFailure(`${what} could not be copied.`, "copy"),
    );
  };

  readonly offerUpdate = (apply: () => void): void => {
    const text = "A new version of Kernelpad is ready.";
    this.notify({
      topic: "update",
      text,
      isLasting: true,
      action: { label: "Update", run: apply },
    });
  };
}
