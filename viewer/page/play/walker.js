// The player's own actor: it moves at once, and its packets carry its exact position.
//
// It also reports the last point from which the one reported before can be seen. So the server can
// follow it in straight lines, even through a gap too narrow for the server's search to find.

import { SLOWEST_SLIDE, dot, minus, plus, roundLip, size, sweep, times, whole } from "./sweep.js";
import { CAUSE, FUNC, STAMPS, TAG } from "./wire.js";

const SUB = 256;
const MOVING_MS = 300;
const WAITING_MS = 100;
const KEY_DESTINATION_CM = 300;
const DESTINATION_CM_MAX = 1000;
const CLICK_CM_MIN = 40;
const ROT_STEPS = 72;

const middleOf = (point) => plus(whole(point), [0.5, 0.5]);
const same = (a, b) => String(a) === String(b);

export class Walker {
  point = [0.5, 0.5];
  /** In turns: 0 is along +y, and a quarter along +x. */
  heading = 0;
  gates = 0;
  /** The way that the held keys point, of any length; null for none. */
  direction = null;
  /** Where a click sent it. */
  goal = null;
  /** Anything but 1 is a speed cheat. */
  haste = 1;
  #speedCmS = 0;
  #sent = { func: FUNC.wait, stampMs: -Infinity, position: [0, 0], course: null };
  #ground;
  #masks;

  /** `masks` has the gates that block turning, and those that clear a goal or the keys. */
  constructor(ground, masks) {
    this.#ground = ground;
    this.#masks = masks;
  }

  click(point) {
    const far = size(minus(point, this.point)) >= CLICK_CM_MIN;
    if (far && !(this.gates & this.#masks.clears_keys)) this.goal = middleOf(point);
  }

  change({ cause, x, y, speedSubS, gates }) {
    const begun = gates & ~this.gates;
    const heldByGate = cause === CAUSE.stop && gates !== 0;
    this.gates = gates;
    this.#speedCmS = speedSubS / SUB;
    if (begun & this.#masks.clears_keys) this.direction = null;
    if (begun & this.#masks.clears_goal || (cause >= CAUSE.join && !heldByGate)) this.goal = null;
    if (cause < CAUSE.join) return;
    this.point = middleOf([x, y]);
    this.#sent = { ...this.#sent, func: FUNC.wait, position: [x, y] };
  }

  /** Move through a frame that ends at `stampMs`. Returns the messages that are due. */
  advance(elapsedMs, stampMs, ack) {
    if (this.direction && !(this.gates & this.#masks.blocks_turn)) {
      this.goal = null;
      this.#face(this.direction);
    }
    if (this.gates) return [];
    const packets = [];
    let [position, atMs] = [whole(this.point), stampMs - elapsedMs];
    const { progress, points } = this.#stride((this.#speedCmS * this.haste * elapsedMs) / 1000);
    const func = progress === "moving" ? FUNC.move : FUNC.wait;
    const report = () => packets.push(this.#packet(func, position, atMs, ack));
    if (func === FUNC.move && this.#sent.func === FUNC.wait) report();
    for (const next of points.map(whole)) {
      if (!same(position, this.#sent.position) && this.#ground.firstHit(this.#sent.position, next)) report();
      [position, atMs] = [next, stampMs];
    }
    atMs = stampMs;
    if (this.#isDue(progress, position, stampMs)) report();
    return packets;
  }

  #isDue(progress, position, stampMs) {
    const quietMs = stampMs - this.#sent.stampMs;
    if (progress === "moving") return quietMs >= (same(this.#course, this.#sent.course) ? MOVING_MS : WAITING_MS);
    if (progress === "blocked" && quietMs < WAITING_MS) return false;
    return this.#sent.func === FUNC.move || !same(position, this.#sent.position);
  }

  get #course() {
    return this.direction ?? this.goal;
  }

  #face([dx, dy]) {
    this.heading = (Math.atan2(dx, dy) / (2 * Math.PI) + 1) % 1;
  }

  /** Gives the `points` passed, and the `progress`: "moving", "blocked" or "standing". */
  #stride(stepCm) {
    if (!this.#course) return { progress: "standing", points: [] };
    if (stepCm === 0) return { progress: "blocked", points: [] };
    const way = this.direction ?? minus(this.goal, this.point);
    const arriving = !this.direction && size(way) <= stepCm;
    const step = arriving ? way : times(way, stepCm / size(way));
    const points = sweep(this.#ground, this.point, step);
    const [point, touched] = [points.at(-1), points.length > 1];
    const stalled = dot(minus(point, this.point), step) * SLOWEST_SLIDE ** 2 <= dot(step, step);
    const ahead = this.direction ? times(way, KEY_DESTINATION_CM / size(way)) : minus(this.goal, point);
    const lip = !arriving && touched && stalled ? roundLip(this.#ground, point, ahead) : [];
    points.push(...lip);
    this.#face(way);
    this.point = points.at(-1);
    if (!arriving && (lip.length || !(touched && stalled))) return { progress: "moving", points };
    this.goal = null;
    return { progress: touched ? "blocked" : "standing", points };
  }

  #destination(position) {
    const way = this.direction ?? minus(whole(this.goal), position);
    const reachCm = this.direction ? KEY_DESTINATION_CM : Math.min(size(way), DESTINATION_CM_MAX - 1);
    return plus(position, times(way, reachCm / (size(way) || 1)).map(Math.round));
  }

  #packet(func, position, stampMs, ack) {
    this.#sent = { func, stampMs, position, course: this.#course };
    const head = [TAG.move, func, 0, Math.floor(this.heading * ROT_STEPS)];
    if (func === FUNC.wait) return [...head, ...position, stampMs % STAMPS, ack];
    return [...head, ...this.#destination(position), stampMs % STAMPS, ack, ...position];
  }
}
