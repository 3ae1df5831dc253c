// Every actor, shown a little behind the latest frame so that it moves between known places.

import { clamp } from "./dom.js";

const COLUMNS = {
  id: Uint32Array, x: Int32Array, y: Int32Array, heading: Uint8Array,
  kind: Uint8Array, gates: Uint16Array, radius: Uint16Array, blame: Uint8Array, unseen: Uint8Array,
};
const NAME_BYTES = 32;
const FRAMES_KEPT = 6;
const FRAMES_BEHIND = 1.5;
const STEADYING_MS = 250;
/** An actor that seems to go farther than this, plus the top speed, has been put there. */
const JUMP_CM = 500;
const SPEED_CM_MS_MAX = 5;

/** Actors as columns, for drawing: an array for each of `COLUMNS`, and `nameOf(index)`. */
export function columnsOf(actors) {
  const columns = Object.keys(COLUMNS).map((name) => [name, actors.map((actor) => actor[name] ?? 0)]);
  return { ...Object.fromEntries(columns), nameOf: (index) => actors[index].name };
}

/** For each of some sorted ids, its index among earlier ones, or -1. */
function matchIds(ids, earlier) {
  let at = 0;
  return Int32Array.from(ids, (id) => {
    while (earlier[at] < id) at++;
    return earlier[at] === id ? at : -1;
  });
}

export class Crowd {
  names = new Map();
  /** The columns to draw now, and the tick that they show, which may be a fraction. */
  shown = columnsOf([]);
  tick = 0;
  #frames = [];
  #clockMs = 0;
  #arrivedMs = 0;
  /** Between two frames, on average: real time, and the world's. */
  #gapMs = 80;
  #strideMs = 80;
  #stale = false;

  get latest() {
    return this.#frames.at(-1) ?? this.shown;
  }

  label(id) {
    return this.names.get(id) || `#${id}`;
  }

  /** Where an actor is shown, if it is. */
  pointOf(id) {
    const index = this.shown.id.indexOf(id);
    return index < 0 ? null : [this.shown.x[index], this.shown.y[index]];
  }

  /** Take in a frame. If time is `still` it is shown at once. */
  add({ actors, now_ms: nowMs, tick, jumped }, still) {
    this.#readNames(actors);
    if (jumped || still) this.#frames = [];
    const [before, localMs] = [this.#frames.at(-1), performance.now()];
    if (before?.tick === tick) return;
    const frame = { nowMs, tick };
    for (const [name, Kind] of Object.entries(COLUMNS)) frame[name] = new Kind(actors[name].slice().buffer);
    if (before) {
      frame.earlier = matchIds(frame.id, before.id);
      this.#gapMs += (Math.min(localMs - this.#arrivedMs, 1000) - this.#gapMs) / 5;
      this.#strideMs += (nowMs - before.nowMs - this.#strideMs) / 5;
    }
    this.#frames = [...this.#frames, frame].slice(-FRAMES_KEPT);
    this.#stale ||= !still || tick !== this.tick || !this.shown.id.length;
    this.#arrivedMs = localMs;
  }

  #readNames({ named, names }) {
    const utf8 = new TextDecoder();
    new Uint32Array(named.slice().buffer).forEach((id, at) => {
      const name = utf8.decode(names.subarray(at * NAME_BYTES, (at + 1) * NAME_BYTES));
      this.names.set(id, name.replace(/\0+$/, ""));
    });
  }

  /** Let time pass. Returns whether `shown` has changed. */
  advance(elapsedMs) {
    const frames = this.#frames;
    if (!frames.length || (!this.#stale && this.#clockMs === this.latest.nowMs)) return false;
    const rate = this.#strideMs / this.#gapMs;
    const wantedMs = this.latest.nowMs + (performance.now() - this.#arrivedMs) * rate - FRAMES_BEHIND * this.#strideMs;
    const runMs = this.#clockMs + elapsedMs * rate;
    const steadiedMs = runMs + (wantedMs - runMs) * Math.min(1, elapsedMs / STEADYING_MS);
    this.#clockMs = clamp(Math.max(steadiedMs, this.#clockMs), frames[0].nowMs, this.latest.nowMs);
    const next = frames.findIndex((frame) => frame.nowMs >= this.#clockMs);
    this.#show(frames[next - 1], frames[next]);
    this.#stale = false;
    return true;
  }

  #show(from, to) {
    const [x, y] = [Float64Array.from(to.x), Float64Array.from(to.y)];
    this.shown = { ...to, x, y, nameOf: (index) => this.names.get(to.id[index]) };
    this.tick = to.tick;
    if (!from) return;
    const left = (to.nowMs - this.#clockMs) / (to.nowMs - from.nowMs);
    const reachCm = JUMP_CM + (to.nowMs - from.nowMs) * SPEED_CM_MS_MAX;
    this.tick -= (to.tick - from.tick) * left;
    to.earlier.forEach((earlier, index) => {
      const dx = earlier < 0 ? 0 : x[index] - from.x[earlier];
      const dy = earlier < 0 ? 0 : y[index] - from.y[earlier];
      if (dx * dx + dy * dy > reachCm * reachCm) return;
      x[index] -= dx * left;
      y[index] -= dy * left;
    });
  }
}
