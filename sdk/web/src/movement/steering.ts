// From held keys to a heading. Headings are degrees: 0 is along +y, 90 along +x, and a positive turn is to the left.

import type { Point } from "../terrain/chunk.js";

/** How fast the camera follows a key held straight to the side. */
const CAMERA_DEGREES_S = 20;

/** Direction keys, which combine with `|`. Up wins over Down, and Left over Right. */
export const Key = { Up: 1, Down: 2, Left: 4, Right: 8 } as const;

export const wrapped = (degrees: number): number => ((degrees % 360) + 360) % 360;
export const headingOf = ([dx, dy]: Point): number => wrapped((Math.atan2(dx, dy) * 180) / Math.PI);

/** A displacement in whole centimetres. */
export function along(degrees: number, distanceCm: number): Point {
  const radians = (degrees * Math.PI) / 180;
  return [Math.round(Math.sin(radians) * distanceCm), Math.round(Math.cos(radians) * distanceCm)];
}

/** One of eight angles from the camera's. */
export function keyDirection(keys: number): number | undefined {
  const side = keys & Key.Left ? 1 : keys & Key.Right ? -1 : 0;
  if (keys & Key.Up) return wrapped(45 * side);
  if (keys & Key.Down) return 180 - 45 * side;
  return side ? wrapped(90 * side) : undefined;
}

/** The camera turns at the full rate sideways, and at half on a diagonal. */
export function cameraDegreesS(direction: number): number {
  const aside = Math.min(direction % 180, 180 - (direction % 180));
  return ((direction < 180 ? aside : 0 - aside) * CAMERA_DEGREES_S) / 90;
}
