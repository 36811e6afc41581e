// An exported page: its sliders, Play, Step and Reset, and what it says of each call.

import { RecordButton, savePicture } from "../../display/capture.js";
import { el } from "../../display/elements.js";
import { field } from "../../display/field.js";
import { History } from "../../display/history.js";
import { followPointer, isPointer, resultOf } from "../../display/live.js";
import { count } from "../../display/numbers.js";
import { scalarControls } from "../../display/scalar-field.js";
import { Calls } from "./calls.js";
import { byId, say } from "./dom.js";
import { Stage } from "./stage.js";

/** @import { Program, Setup, Signature } from "./types" */

/** A call that takes longer says that it is running. */
const PATIENCE_MS = 400;
const NO_WEBGPU =
  "This page needs WebGPU, and this browser offers none. Open it in a current Chrome, Edge, " +
  "Safari or Firefox, from disk or over HTTPS.";

/**
 * @param {string} stdout
 * @param {{ type: string, text: string }[]} returned
 */
function showResults(stdout, returned = []) {
  say("output", stdout);
  byId("returned").replaceChildren(
    ...returned.map(({ text, type }) =>
      el("li", {}, text, el("span", { className: "type" }, ` : ${type}`)),
    ),
  );
  byId("results").hidden = !stdout && returned.length === 0;
}

export class Player {
  /** @type {Setup} */
  #setup = JSON.parse(byId("setup").textContent);
  #numbers = this.#setup.inputs.map(({ number }) => number?.value ?? "");
  /** @type {Calls | null} Null without a device. */
  #calls = null;
  /** @type {Set<() => Promise<void>>} Jobs run one at a time, and each waits at most once. */
  #waiting = new Set();
  #isPlaying = false;
  #history = new History(byId("history"));
  #load;
  #signature;
  #stage;
  #recorder;

  /**
   * @param {() => Promise<Program>} load
   * @param {Signature} signature
   */
  constructor(load, signature) {
    this.#load = load;
    this.#signature = signature;
    const { title, description, view, inputs } = this.#setup;
    document.title = title;
    say("title", title);
    say("description", description);
    const hasArrays = [...signature.parameters, ...signature.results].some(
      ({ isArray }) => isArray,
    );
    byId("stage").hidden = !hasArrays;
    const stage = new Stage(view, () => this.#do(this.#draw));
    this.#stage = stage;
    byId("save-picture").onclick = () => this.#do(() => savePicture(stage.viewer, this.#draw));
    this.#recorder = new RecordButton(byId("record"), stage.viewer, {
      play: () => this.#setPlaying(true),
      pause: () => this.#setPlaying(false),
      fail: ({ message }) => say("failure", message),
    });

    const stirs = signature.parameters.some(({ bind }) => isPointer(bind));
    byId("plot").toggleAttribute("data-stirred", stirs);
    followPointer(
      byId("plot"),
      () => stirs,
      (move) => this.#calls?.live.point(move),
    );

    for (const [at, { number }] of inputs.entries()) {
      const { bind } = signature.parameters[at];
      const isStart = resultOf(bind) !== null;
      if (!number || (bind && !isStart)) continue;
      const controls = scalarControls(number.parameter, number.value, (value) => {
        this.#numbers[at] = value;
        // The picture of a single call follows the sliders. Later ones go on from where they are,
        // unless this is where feedback starts.
        const hasMovedOn = this.#calls && (this.#calls.count > 1 || this.#calls.isPainted);
        if (isStart || (!this.#isPlaying && !hasMovedOn)) this.#do(this.#run);
      });
      byId("fields").append(field(number.parameter.name, number.parameter.type, ...controls));
    }
    byId("play").onclick = () => this.#setPlaying(!this.#isPlaying);
    byId("step").onclick = () => {
      this.#setPlaying(false);
      // A function of its own, so that each press counts.
      this.#do(() => this.#step());
    };
    byId("reset").onclick = () => {
      this.#waiting.clear();
      this.#calls?.program.stop();
      this.#do(this.#reset);
    };
    this.#do(this.#run);
  }

  /** @param {boolean} isPlaying */
  #setPlaying(isPlaying) {
    this.#isPlaying = isPlaying;
    this.#calls?.live.pause();
    byId("play").classList.toggle("playing", isPlaying);
    say("play-label", isPlaying ? "Pause" : "Play");
    for (const id of ["status", "output", "readout"])
      byId(id).ariaLive = isPlaying ? "off" : "polite";
    this.#stage.isPlaying = isPlaying;
    if (isPlaying) this.#do(this.#frame);
    else this.#recorder.end();
  }

  /** @param {() => Promise<void>} job */
  async #do(job) {
    this.#waiting.add(job);
    const { dataset } = document.body;
    if (dataset.state === "working") return;
    dataset.state = "working";
    for (const next of this.#waiting) {
      this.#waiting.delete(next);
      const notice = setTimeout(() => this.#showStatus("Running… Reset stops it."), PATIENCE_MS);
      await next().catch((error) => this.#fail(error));
      clearTimeout(notice);
      this.#showStatus();
      if (this.#isPlaying) this.#waiting.add(this.#frame);
    }
    dataset.state = "idle";
  }

  /** @param {string} [text] */
  #showStatus(text) {
    const made = this.#calls?.count;
    const usual = made ? `After ${count(made, "call")}` : "Before the first call";
    // Where every frame is slow, the count would otherwise never show.
    const busy = text && this.#isPlaying && made ? `${usual}. ${text}` : text;
    say("status", this.#calls ? (busy ?? (this.#calls.hasFailed ? "Failed" : usual)) : "");
  }

  /** @param {Error & { stdout?: string }} error */
  #fail({ name, message, stdout }) {
    if (name === "AbortError") return;
    this.#setPlaying(false);
    if (this.#calls) this.#calls.hasFailed = true;
    if (stdout !== undefined) showResults(stdout);
    // A loss has been told already, with its remedy.
    if (this.#calls || !byId("failure").textContent)
      say("failure", message[0].toUpperCase() + message.slice(1));
  }

  /** The arrays as the inputs have them, on a new device if there is none. */
  async #fresh() {
    say("failure", "");
    if (!this.#calls) {
      const program = await this.#load().catch(async (error) => {
        throw (await navigator.gpu?.requestAdapter()) ? error : new Error(NO_WEBGPU);
      });
      this.#calls = new Calls(program, this.#signature, this.#setup);
      document.getElementsByTagName("main")[0].hidden = false;
      program.device.lost.then(({ message }) => {
        this.#calls = null;
        this.#setPlaying(false);
        this.#showStatus();
        const cause = message && ` (${message.replace(/\.$/, "")})`;
        say(
          "failure",
          `The GPU device was lost${cause}. Play, Step or Reset starts over on a new one.`,
        );
      });
    }
    const calls = this.#calls;
    await calls.reset();
    this.#history.clear();
    return calls;
  }

  #draw = async () => {
    if (this.#calls) await this.#stage.show(this.#calls);
  };

  #reset = async () => {
    await this.#fresh();
    showResults("");
    await this.#draw();
  };

  #run = async () => {
    await this.#fresh();
    await this.#step();
  };

  #frame = async () => {
    // A hidden page gets no animation frames, so playing rests there.
    await new Promise(requestAnimationFrame);
    if (this.#isPlaying) await this.#step();
  };

  async #step() {
    const calls = this.#calls && !this.#calls.hasFailed ? this.#calls : await this.#fresh();
    const { stdout, returned } = await calls.call(this.#numbers, this.#isPlaying);
    await Promise.all([calls.program.finish(), this.#stage.show(calls)]);
    showResults(stdout, returned);
    this.#history.add(returned);
  }
}
