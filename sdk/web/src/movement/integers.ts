// The server's integer arithmetic. Doubles hold it exactly while products stay below 2**53.

import type { Point } from "../terrain/chunk.js";

/** Lengths whose names end in `Sub` count this many to the centimetre. */
export const SUB = 256;
/** 1.0 in fractions and unit vectors. */
export const UNIT = 65_536;

export const plus = (a: Point, b: Point): Point => [a[0] + b[0], a[1] + b[1]];
export const minus = (a: Point, b: Point): Point => [a[0] - b[0], a[1] - b[1]];
export const dot = (a: Point, b: Point): number => a[0] * b[0] + a[1] * b[1];
export const same = (a: Point, b: Point): boolean => a[0] === b[0] && a[1] === b[1];
export const length = (a: Point): number => Math.floor(Math.sqrt(dot(a, a)));

/** Toward zero, so that no direction is favoured. */
export const scale = (value: number, times: number, over: number): number => Math.trunc((value * times) / over) + 0;
export const scaled = (a: Point, times: number, over: number): Point => [
  scale(a[0], times, over),
  scale(a[1], times, over),
];

export const toCm = (pointSub: Point): Point => [Math.floor(pointSub[0] / SUB), Math.floor(pointSub[1] / SUB)];
/** A whole centimetre stands for its middle. */
export const toSub = (point: Point): Point => [point[0] * SUB + SUB / 2, point[1] * SUB + SUB / 2];
