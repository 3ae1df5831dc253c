// Moving by a step and sliding along walls, as the server's sweep does.
// Positions may have fractions. Every leg taken is clear between the whole centimetres at its ends.

const SLIDES_MAX = 2;
const BACK_OFFS_CM = [0.5, 2, 8, 32];
const STAND_OFF_CM = 1.5;
const LIP_CM = 6;
const PAST_LIP_CM = 8;
const BACK_FROM_LIP_CM = 2;
const OPEN_CM = 40;
/** A slide that makes less than one part in this of its step has been stopped. */
export const SLOWEST_SLIDE = 8;

export const whole = (point) => point.map(Math.floor);
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const plus = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const times = (a, factor) => [a[0] * factor, a[1] * factor];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
export const size = (a) => Math.hypot(...a);

const hitOf = (ground, start, leg) => ground.firstHit(whole(start), whole(plus(start, leg)));

/** The part of a refused leg that can be walked. */
function untilContact(ground, start, leg, fraction) {
  for (const backCm of BACK_OFFS_CM) {
    const share = fraction - backCm / size(leg);
    if (!(share > 0)) break;
    if (!hitOf(ground, start, times(leg, share))) return times(leg, share);
  }
  return [0, 0];
}

/** What is left of a leg once its part into a wall is taken out. Never longer. */
function alongWall(leg, { normalX, normalY }) {
  const normal = times([normalX, normalY], 1 / (Math.hypot(normalX, normalY) || 1));
  // Whole centimetres zigzag across a slanted wall, so lean a little away from it.
  const into = dot(leg, normal) - (normalX && normalY ? STAND_OFF_CM : 0);
  const slide = minus(leg, times(normal, into));
  return size(slide) > size(leg) ? times(slide, size(leg) / size(slide)) : slide;
}

/** The end of each leg of a step. There is more than one if it has touched anything. */
export function sweep(ground, start, step) {
  const points = [];
  let [point, leg] = [start, step];
  for (let slides = 0; slides <= SLIDES_MAX; slides++) {
    const hit = hitOf(ground, point, leg);
    if (!hit) return [...points, plus(point, leg)];
    const part = untilContact(ground, point, leg, hit.fraction);
    points.push((point = plus(point, part)));
    leg = alongWall(minus(leg, part), hit);
    if (dot(leg, step) <= 0) break; // a corner: sliding on would turn the walker back
  }
  return [...points, point];
}

const resized = (a, sizeCm) => times(a, sizeCm / (size(a) || 1));

/** The two legs' ends that take a slide round a lip on its wall; none if no lip has stopped it. */
export function roundLip(ground, start, way) {
  const first = hitOf(ground, start, resized(way, PAST_LIP_CM));
  const second = first && hitOf(ground, start, resized(alongWall(way, first), PAST_LIP_CM));
  if (!second || (first.normalX === second.normalX && first.normalY === second.normalY)) return [];
  for (const { normalX, normalY } of [first, second]) {
    const tangent = resized([normalY, -normalX], 1);
    const along = dot(way, tangent);
    if (Math.abs(along) < Math.max(size(way) / SLOWEST_SLIDE, OPEN_CM)) continue;
    const [far, past, back] = [OPEN_CM, PAST_LIP_CM, BACK_FROM_LIP_CM].map((cm) => times(tangent, Math.sign(along) * cm));
    const out = minus(resized([normalX, normalY], LIP_CM), back);
    const aside = plus(start, out);
    if (!hitOf(ground, start, out) && !hitOf(ground, aside, far) && !hitOf(ground, aside, past)) return [aside, plus(aside, past)];
  }
  return [];
}
