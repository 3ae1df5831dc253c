// The step and the sweep of docs/concepts/movement.md, in the server's own integers. Lengths are 256ths of a centimetre.

import type { Point } from "../terrain/chunk.js";
import type { Hit } from "./hits.js";
import { dot, length, minus, plus, SUB, same, scale, scaled, toCm, toSub, UNIT } from "./integers.js";
import type { Obstacles } from "./obstacles.js";

/** Walls that one sweep may slide along; at the next it stops. */
const SLIDES_MAX = 2;
const BACK_OFFS_SUB = [0.5, 2, 8, 32].map((cm) => cm * SUB);
const STAND_OFF_SUB = 1.5 * SUB;
/** A slide that makes less than one part in this of its step has been stopped. */
const SLOWEST_SLIDE = 8;
const LIP_CM = 6;
const PAST_LIP_CM = 8;
const BACK_FROM_LIP_CM = 2;
/** If the way is clear for this far beyond, it is a lip and not a shallow corner. */
const OPEN_CM = 40;
const NOTHING: Point = [0, 0];

export type Progress = "standing" | "moving" | "blocked" | "arrived";

const resized = (vector: Point, sizeCm: number) => scaled(vector, sizeCm * SUB, length(vector) || 1);

/** What is left of a leg once its part into a wall is taken out. Never longer. */
function alongWall(leg: Point, normal: Point): Point {
  // Whole centimetres zigzag across a slanted wall, so lean a little away from it.
  const lean = normal[0] && normal[1] ? STAND_OFF_SUB : 0;
  const into = scale(leg[0], normal[0], UNIT) + scale(leg[1], normal[1], UNIT) - lean;
  const slide = minus(leg, scaled(normal, into, UNIT));
  return length(slide) > length(leg) ? scaled(slide, length(leg), length(slide)) : slide;
}

/** A position that only the sweep, or the server, can change. */
export class Body {
  pointSub = NOTHING;
  /** False under rules version 1. */
  roundsLips = true;

  constructor(private readonly obstacles: Obstacles) {}

  get position(): Point {
    return toCm(this.pointSub);
  }

  inStraightReach(from: Point): boolean {
    return !this.obstacles.firstHit(from, this.position);
  }

  /** One frame toward a point in whole centimetres. */
  stride(goal: Point, stepSub: number): Progress {
    const start = this.pointSub;
    const way = minus(toSub(goal), start);
    const last = length(way) <= stepSub;
    const step = last ? way : scaled(way, stepSub, length(way));
    if (!this.#sweep(step)) return last ? "arrived" : "moving";
    const stalled = dot(minus(this.pointSub, start), step) * SLOWEST_SLIDE ** 2 <= dot(step, step);
    return last || (stalled && !this.#passLip(minus(toSub(goal), this.pointSub))) ? "blocked" : "moving";
  }

  #hit(leg: Point, start = this.pointSub): Hit | undefined {
    return this.obstacles.firstHit(toCm(start), toCm(plus(start, leg)));
  }

  /** True if it touched anything. */
  #sweep(step: Point): boolean {
    let leg = step;
    for (let hits = 0; hits <= SLIDES_MAX; hits++) {
      const hit = this.#hit(leg);
      const part = hit ? this.#untilContact(leg, hit) : leg;
      this.pointSub = plus(this.pointSub, part);
      if (!hit) return hits > 0;
      leg = alongWall(minus(leg, part), hit.normal);
      if (dot(leg, step) <= 0) break; // a corner: sliding on would turn it back
    }
    return true;
  }

  #untilContact(leg: Point, { fraction }: Hit): Point {
    const whole = length(leg) || 1;
    for (const backSub of BACK_OFFS_SUB) {
      const size = scale(whole, fraction, UNIT) - backSub;
      if (size <= 0) break;
      const part = scaled(leg, size, whole);
      if (!this.#hit(part)) return part;
    }
    return NOTHING;
  }

  /** Go on, if caught between a wall and a lip on it. Either of the two surfaces may be the wall. */
  #passLip(way: Point): boolean {
    if (!this.roundsLips) return false;
    const first = this.#hit(resized(way, PAST_LIP_CM))?.normal ?? NOTHING;
    const second = this.#hit(resized(alongWall(way, first), PAST_LIP_CM))?.normal ?? NOTHING;
    if (same(second, first) || same(second, NOTHING)) return false;
    return this.#stepAside(way, first) || this.#stepAside(way, second);
  }

  /** Out from a wall and on along it, if the way leads along it and the ground there is open. */
  #stepAside(way: Point, normal: Point): boolean {
    const along = scale(way[0], normal[1], UNIT) - scale(way[1], normal[0], UNIT);
    if (Math.abs(along) < Math.max(scale(length(way), 1, SLOWEST_SLIDE), OPEN_CM * SUB)) return false;
    const tangent: Point = along > 0 ? [normal[1], -normal[0]] : [-normal[1], normal[0]];
    const out = minus(resized(normal, LIP_CM), resized(tangent, BACK_FROM_LIP_CM));
    const [aside, past] = [plus(this.pointSub, out), resized(tangent, PAST_LIP_CM)];
    if (this.#hit(out) || this.#hit(resized(tangent, OPEN_CM), aside) || this.#hit(past, aside)) return false;
    this.pointSub = plus(aside, past);
    return true;
  }
}
