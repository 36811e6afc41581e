// The pictures on show as a file: a PNG, or a video of Play.

import { download } from "./download.js";
import { el } from "./elements.js";
import { fileNameOf } from "./slice.js";

/** @import { Viewer } from "./viewer.js" */

/** In order of how many players and sites take them. Safari records only MP4, and Firefox WebM. */
const VIDEO_TYPES = ["video/mp4;codecs=avc1", "video/webm;codecs=vp9", "video/webm", "video/mp4"];
const VIDEO_BITS_PER_SECOND = 10e6;
/** Encoders refuse much more. */
const LONGEST_VIDEO_SIDE = 1920;
/** Round labels, in CSS pixels. */
const LABEL_MARGIN = 10;

/** @param {Viewer} viewer */
const drawnFigures = ({ figures }) => figures.filter(({ canvas }) => canvas.offsetWidth > 0);

/** @param {Viewer} viewer */
const stemOf = ({ figures }) =>
  figures.flatMap(({ slice }) => (slice ? fileNameOf(slice.array) : [])).join("-");

/**
 * What can be seen of the figures, and the box round it on the screen.
 * @param {Viewer} viewer
 */
function sceneOf(viewer) {
  const parts = drawnFigures(viewer).flatMap((figure) =>
    [...figure.frame.querySelectorAll(".plot-canvas, .colour-bar, .axis > span, .caption")]
      .filter((element) => element.getClientRects().length > 0)
      .map((element) => {
        const words = new Range();
        words.selectNodeContents(element);
        const isText = element.matches("span, button");
        return { figure, element, isText, box: (isText ? words : element).getBoundingClientRect() };
      }),
  );
  const margin = parts.some(({ isText }) => isText) ? LABEL_MARGIN : 0;
  /** @type {(side: "left" | "top" | "right" | "bottom") => number[]} */
  const sides = (side) => parts.map(({ box }) => box[side]);
  const [left, top] = [Math.min(...sides("left")) - margin, Math.min(...sides("top")) - margin];
  const [right, bottom] = [Math.max(...sides("right")), Math.max(...sides("bottom"))];
  return { parts, left, top, width: right + margin - left, height: bottom + margin - top };
}

/**
 * Fits the scene to the canvas.
 * @param {ReturnType<typeof sceneOf>} scene
 * @param {HTMLCanvasElement} canvas
 */
function drawScene({ parts, left, top, width, height }, canvas) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const scale = Math.min(canvas.width / width, canvas.height / height);
  context.fillStyle = getComputedStyle(parts[0].figure.canvas).backgroundColor;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.textBaseline = "middle";
  for (const { figure, element, isText, box } of parts) {
    const place = [box.x - left, box.y - top, box.width, box.height];
    const [x, y, across, down] = place.map((length) => Math.round(length * scale));
    if (element === figure.canvas) {
      context.drawImage(figure.canvas, x, y, across, down);
    } else if (isText) {
      const { color, fontSize, fontFamily } = getComputedStyle(element);
      const size = Number.parseFloat(fontSize) * scale * (element.currentCSSZoom ?? 1);
      Object.assign(context, { fillStyle: color, font: `${size}px ${fontFamily}` });
      context.fillText(element.textContent, x, y + down / 2);
    } else {
      const [gradient, { colours }] = [context.createLinearGradient(0, y, 0, y + down), figure];
      for (const [at, stop] of colours.entries())
        gradient.addColorStop(at / (colours.length - 1), stop);
      context.fillStyle = gradient;
      context.fillRect(x, y, across, down);
    }
  }
}

/**
 * As they are on the screen, but a lone image has a pixel for each element.
 * @param {Viewer} viewer
 * @param {() => Promise<void>} draw
 */
export async function savePicture(viewer, draw) {
  const [figures, canvas] = [drawnFigures(viewer), el("canvas")];
  if (figures.length === 0) return;
  if (figures.length === 1 && figures[0].slice?.kind === "image") {
    viewer.isLifeSize = true;
    await draw().finally(() => {
      viewer.isLifeSize = false;
    });
    const { width, height } = figures[0].canvas;
    Object.assign(canvas, { width, height }).getContext("2d")?.drawImage(figures[0].canvas, 0, 0);
    await draw();
  } else {
    const scene = sceneOf(viewer);
    canvas.width = Math.round(scene.width * devicePixelRatio);
    canvas.height = Math.round(scene.height * devicePixelRatio);
    drawScene(scene, canvas);
  }
  /** @type {Blob | null} */
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  if (!png) throw new Error("It is too large for this browser.");
  download(`${stemOf(viewer)}.png`, png);
}

/**
 * Films the pictures, from when there are any until `isOver`, and then saves the video.
 * @param {Viewer} viewer
 * @param {AbortSignal} isOver
 */
async function recordVideo(viewer, isOver) {
  const mimeType = VIDEO_TYPES.find((type) => globalThis.MediaRecorder?.isTypeSupported(type));
  if (!mimeType) throw new Error("This browser cannot record video.");
  while (drawnFigures(viewer).length === 0) {
    if (isOver.aborted) throw new Error("There was no picture to record.");
    await new Promise(requestAnimationFrame);
  }
  const [first, name] = [sceneOf(viewer), stemOf(viewer)];
  const scale = Math.min(
    devicePixelRatio,
    LONGEST_VIDEO_SIDE / Math.max(first.width, first.height),
  );
  // H.264 has only even sides.
  const [width, height] = [first.width, first.height].map(
    (side) => 2 * Math.ceil((side * scale) / 2),
  );
  const canvas = el("canvas", { width, height });
  drawScene(first, canvas);
  const stream = canvas.captureStream();
  const recorder = new MediaRecorder(stream, {
    mimeType,
    videoBitsPerSecond: VIDEO_BITS_PER_SECOND,
  });
  /** @type {Blob[]} */
  const chunks = [];
  recorder.ondataavailable = ({ data }) => chunks.push(data);
  const stopped = new Promise((resolve) => recorder.addEventListener("stop", resolve));
  recorder.start();
  const film = () => {
    if (drawnFigures(viewer).length > 0) drawScene(sceneOf(viewer), canvas);
  };
  // Once for each new picture, and after its neighbour and its labels have come too.
  const filmSoon = () => requestAnimationFrame(film);
  viewer.figures[0].canvas.addEventListener("picture", filmSoon, { signal: isOver });
  // It stops by itself if the encoder fails, and what it has is still worth saving.
  isOver.addEventListener("abort", () => recorder.stop());
  film();
  if (isOver.aborted) recorder.stop();
  await stopped;
  for (const track of stream.getTracks()) track.stop();
  const video = new Blob(chunks);
  if (video.size === 0) throw new Error("The browser recorded nothing. Let it play for longer.");
  download(`${name}.${mimeType.includes("mp4") ? "mp4" : "webm"}`, video);
}

/** The button that records: it plays, and the video is saved when Play ends. */
export class RecordButton {
  /** @type {AbortController | null} */
  #recording = null;
  #button;

  /**
   * @param {HTMLElement} button
   * @param {Viewer} viewer
   * @param {{ play(): void, pause(): void, fail(error: Error): void }} transport
   */
  constructor(button, viewer, { play, pause, fail }) {
    this.#button = button;
    this.#show();
    button.onclick = async () => {
      if (button.ariaDisabled === "true") return;
      if (this.#recording) {
        this.end();
        return pause();
      }
      const recording = new AbortController();
      this.#recording = recording;
      this.#show();
      play();
      await recordVideo(viewer, recording.signal).catch(fail);
      if (this.#recording === recording) this.end();
    };
  }

  end() {
    this.#recording?.abort();
    this.#recording = null;
    this.#show();
  }

  #show() {
    const button = this.#button;
    button.classList.toggle("recording", this.#recording !== null);
    button.title = button.ariaLabel = this.#recording
      ? "Stop and save the video"
      : "Record a video";
  }
}
