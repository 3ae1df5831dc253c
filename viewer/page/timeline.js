// A recording's controls: play, pause, step, speed, and a track marked with its refusals.

import { byId, clamp, formatTime, freshContext, setText } from "./dom.js";
import { INK } from "./palette.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 64];
const BAND_PIXELS = 26;
const TIME_LABEL_PIXELS = 150;

/** Whom a refusal is of. A player with no name is labelled with its id. */
export const choiceOf = (name, actor) => (name && name !== `#${actor}` ? { player: name } : { actor });

export class Timeline {
  /** The scene's account of the recording; null for a live server. */
  recording = null;
  playing = false;
  #tick = 0;
  /** Whether `#tick` is one that was asked for and has yet to come. */
  #seeking = false;
  #drawnFor = null;
  #feed;
  #visit;

  /** `visit(choice)` follows a player or an actor. */
  constructor(feed, visit) {
    this.#feed = feed;
    this.#visit = visit;
    byId("speed").append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed, false, speed === 1)));
    byId("speed").onchange = () => this.play(this.playing);
    byId("pause").onclick = () => this.toggle();
    byId("step").onclick = () => this.step(1);
    byId("step-back").onclick = () => this.step(-1);
    byId("next-mark").onclick = () => this.toMark(1);
    byId("previous-mark").onclick = () => this.toMark(-1);
    byId("position").oninput = (event) => this.seek(Number(event.target.value));
    new ResizeObserver(() => this.#draw()).observe(byId("track"));
  }

  /** Whether the latest frame is of the tick that was last asked for. */
  get settled() {
    return !this.#seeking;
  }

  /** As the marks name it; empty if nobody is chosen. */
  get #chosen() {
    const { player, actor } = this.#feed.wish;
    return player || (actor ? `#${actor}` : "");
  }

  enter({ timeline }) {
    this.recording = timeline ?? null;
    this.#drawnFor = null;
    byId("timeline").hidden = !timeline;
    if (timeline) Object.assign(byId("position"), { min: timeline.first_tick, max: timeline.last_tick });
  }

  add(frame) {
    if (!this.recording) return;
    // A frame that was asked for before the seek must not pull the handle back.
    this.#seeking &&= this.#feed.wish.seek !== null;
    if (!this.#seeking) byId("position").value = this.#tick = frame.tick;
    if (this.playing && this.#tick >= this.recording.last_tick) this.play(false);
    byId("next-mark").disabled = !this.#mark(1);
    byId("previous-mark").disabled = !this.#mark(-1);
    if (this.#drawnFor !== this.#chosen) this.#draw();
  }

  play(on) {
    this.playing = on;
    setText(byId("pause"), on ? "Pause" : "Play");
    this.#feed.want({ speed: on ? Number(byId("speed").value) : 0 });
  }

  toggle() {
    if (!this.playing && this.#tick >= this.recording.last_tick) this.seek(this.recording.first_tick);
    this.play(!this.playing);
  }

  seek(tick) {
    this.#aim(tick);
    this.#feed.want({});
  }

  #aim(tick) {
    this.#feed.wish.seek = this.#tick = clamp(tick, this.recording.first_tick, this.recording.last_tick);
    this.#seeking = true;
  }

  /** Pause at a tick, following somebody. Both go in one request, since an id means its holder then. */
  show(tick, choice) {
    this.#aim(tick);
    this.#feed.wish.speed = 0;
    this.#visit(choice);
    this.play(false);
  }

  /** Go to the nearest tick at which a player is there, given its stays. */
  toStay(stays, choice) {
    const nearest = stays.map(([first, last]) => clamp(this.#tick, first, last));
    const [tick] = nearest.sort((a, b) => Math.abs(a - this.#tick) - Math.abs(b - this.#tick));
    if (tick !== this.#tick) this.show(tick, choice);
  }

  step(ticks) {
    this.#feed.wish.speed = 0;
    this.seek(this.#tick + ticks);
    this.play(false);
  }

  toMark(direction) {
    const mark = this.#mark(direction);
    if (mark) this.show(mark[0], choiceOf(mark[3], mark[1]));
  }

  /** The next or the previous refusal: the chosen actor's, or else anyone's. */
  #mark(direction) {
    const { marks } = this.recording;
    const beyond = ([tick]) => (tick - this.#tick) * direction > 0;
    const find = (test) => (direction > 0 ? marks.find(test) : marks.findLast(test));
    const chosen = this.#chosen;
    return find((mark) => mark[3] === chosen && beyond(mark)) ?? find(beyond);
  }

  #draw() {
    if (!this.recording) return;
    const { first_tick: first, last_tick: last, marks } = this.recording;
    const { context, width } = freshContext(byId("marks"));
    const chosen = (this.#drawnFor = this.#chosen);
    context.fillStyle = "#232d3a";
    context.fillRect(0, 0, width, BAND_PIXELS);
    for (const [tick, , violation, name] of marks) {
      const inset = name === chosen ? 0 : chosen ? 10 : 5;
      context.fillStyle = violation ? INK.violation : INK.correction;
      context.fillRect(Math.round(((tick - first) / Math.max(1, last - first)) * (width - 2)), inset, 2, BAND_PIXELS - 2 * inset);
    }
    this.#drawTimes(context, width);
  }

  #drawTimes(context, width) {
    const { first_utc_ms: firstMs, last_utc_ms: lastMs, more_marks: more, marks } = this.recording;
    const gaps = Math.max(1, Math.floor(width / TIME_LABEL_PIXELS));
    context.fillStyle = "#93a1b3";
    context.font = "10px system-ui, sans-serif";
    for (let at = 0; at <= gaps; at++) {
      context.textAlign = at === 0 ? "left" : at === gaps ? "right" : "center";
      context.fillText(formatTime(firstMs + ((lastMs - firstMs) * at) / gaps), (width * at) / gaps, BAND_PIXELS + 12);
    }
    if (more) context.fillText(`only the first ${marks.length} refusals are marked`, width - 4, 17);
  }
}
