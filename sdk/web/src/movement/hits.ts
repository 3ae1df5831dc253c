// Exact tests of a way against one barrier or disc. They must agree with the server's on every centimetre.
//
// A walker stands for the middle of its centimetre and a barrier's corners lie on whole centimetres,
// so sides are worked out in half centimetres, where both are integers.

import type { Point } from "../terrain/chunk.js";
import { dot, minus, plus, scaled, UNIT } from "./integers.js";

/** How much of a way is clear, out of `UNIT`, and a normal that faces the mover. */
export interface Hit {
  fraction: number;
  normal: Point;
}

/** A door or a stone. */
export interface Disc {
  centre: Point;
  radiusCm: number;
}

function sideOfEdge(a: Point, b: Point, [x, y]: Point): number {
  return (b[0] - a[0]) * (2 * (y - a[1]) + 1) - (b[1] - a[1]) * (2 * (x - a[0]) + 1);
}

function edgesOf(corners: Point[]): [Point, Point][] {
  return corners.map((end, at) => [corners.at(at - 1) ?? end, end]);
}

/** How far the corners reach to either side of a way's line. */
function spread(corners: Point[], [x0, y0]: Point, [x1, y1]: Point): [least: number, most: number] {
  const sides = corners.map(([x, y]) => (x1 - x0) * (2 * (y - y0) - 1) - (y1 - y0) * (2 * (x - x0) - 1));
  return [Math.min(...sides), Math.max(...sides)];
}

/** A wall has no inside. */
export function contains(corners: Point[], point: Point): boolean {
  return edgesOf(corners).every(([a, b]) => sideOfEdge(a, b, point) > 0);
}

/** A wall's ends belong to it, so that joined walls leave no gap. */
function wallHit(a: Point, b: Point, from: Point, to: Point): Hit | undefined {
  const [before, after] = [sideOfEdge(a, b, from), sideOfEdge(a, b, to)];
  if (before > 0 === after > 0) return undefined;
  const [least, most] = spread([a, b], from, to);
  if (least > 0 || most < 0) return undefined;
  const facing = before > 0 ? 1 : -1;
  const fraction = Math.min(Math.floor(Math.abs((before * UNIT) / (after - before))), UNIT - 1);
  return { fraction, normal: [facing * (a[1] - b[1]), facing * (b[0] - a[0])] };
}

/** A solid can be left but not entered. The last edge to be crossed is the way in. */
function solidHit(corners: Point[], from: Point, to: Point): Hit | undefined {
  let entry: Hit | undefined;
  for (const [a, b] of edgesOf(corners)) {
    const before = sideOfEdge(a, b, from);
    if (before > 0) continue;
    const after = sideOfEdge(a, b, to);
    if (after <= 0) return undefined;
    const fraction = Math.floor((-before * UNIT) / (after - before));
    if (!entry || fraction > entry.fraction) entry = { fraction, normal: [b[1] - a[1], a[0] - b[0]] };
  }
  const [least, most] = spread(corners, from, to);
  return least >= 0 || most <= 0 ? undefined : entry;
}

export function barrierHit(corners: Point[], from: Point, to: Point): Hit | undefined {
  const [a, b, third] = corners;
  return a && b && !third ? wallHit(a, b, from, to) : solidHit(corners, from, to);
}

/** From inside a disc, all is clear. The normal leads from its centre to the point of contact. */
export function discHit({ centre, radiusCm }: Disc, from: Point, to: Point): Hit | undefined {
  const [offset, way, beyond] = [minus(centre, from), minus(to, from), minus(centre, to)];
  const [squared, along, waySquared] = [radiusCm ** 2, dot(offset, way), dot(way, way)];
  if (dot(offset, offset) < squared || along <= 0) return undefined;
  const chordSquared = squared * waySquared - (offset[0] * way[1] - offset[1] * way[0]) ** 2;
  const endsInside = dot(beyond, beyond) < squared;
  if (!endsInside && (along >= waySquared || chordSquared <= 0)) return undefined;
  const entry = along - Math.floor(Math.sqrt(Math.max(chordSquared, 0))) - 1;
  const fraction = Math.max(0, Math.min(Math.floor((entry * UNIT) / waySquared), UNIT - 1));
  return { fraction, normal: minus(plus(from, scaled(way, fraction, UNIT)), centre) };
}
