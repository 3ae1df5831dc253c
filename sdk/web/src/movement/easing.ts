// Hides a sudden change in where an actor is, by letting the difference fade.

import { wrapped } from "./steering.js";

/** In this time the difference falls to 37%. */
const FADE_MS = 90;
/** A longer jump is shown at once. */
const EASED_CM_MAX = 1200;

/** Where to draw an actor, in centimetres, with z as its height. A heading of 0 is along +y, and 90 along +x. */
export interface Pose {
  x: number;
  y: number;
  z: number;
  headingDegrees: number;
}

const NO_GAP: Pose = { x: 0, y: 0, z: 0, headingDegrees: 0 };

export class Easing {
  #gap = NO_GAP;
  #sinceMs = 0;

  /** What is to be drawn has jumped. `shown` is what was drawn just before, or nothing to jump along. */
  absorb(shown: Pose | undefined, truth: Pose, nowMs: number): void {
    this.#sinceMs = nowMs;
    this.#gap = NO_GAP;
    if (!shown || Math.hypot(shown.x - truth.x, shown.y - truth.y) > EASED_CM_MAX) return;
    const headingDegrees = wrapped(shown.headingDegrees - truth.headingDegrees + 180) - 180;
    this.#gap = { x: shown.x - truth.x, y: shown.y - truth.y, z: shown.z - truth.z, headingDegrees };
  }

  shown({ x, y, z, headingDegrees }: Pose, nowMs: number): Pose {
    const [gap, part] = [this.#gap, Math.exp(Math.min(0, this.#sinceMs - nowMs) / FADE_MS)];
    const heading = wrapped(headingDegrees + gap.headingDegrees * part);
    return { x: x + gap.x * part, y: y + gap.y * part, z: z + gap.z * part, headingDegrees: heading };
  }
}
