// One chunk of terrain, read from the layout in docs/reference/clients/map-chunks.md. Points are map-local centimetres.

import { viewOf } from "../net/wire.js";

/** A chunk's side. */
export const CHUNK_CM = 25_600;
/** Between two heights. */
export const TILE_CM = 200;
export const TILES = CHUNK_CM / TILE_CM;
/** Heights along a chunk's side. */
export const VERTICES = TILES + 1;
const MAGIC = 0x54534348;
const HEADER_BYTES = 32;
const SUB = 256;
const NO_WATER = 255;
const BLOCKS = 1;
const WET = 2;
const SAFE = 4;
const BUCKET_CM = 800;
const BUCKETS = CHUNK_CM / BUCKET_CM;
const SHAPE_KINDS = ["rectangle", "sphere", "cylinder", "box"] as const;

/** x and y on the map, in centimetres. */
export type Point = readonly [x: number, y: number];
/** A point with its height. */
export type Point3 = readonly [x: number, y: number, z: number];
/** A floor, in either winding. */
export type Triangle = readonly [Point3, Point3, Point3];
/** An object's collision shape. A rectangle's third half axis is zero. */
export interface Shape {
  kind: (typeof SHAPE_KINDS)[number];
  centre: Point3;
  halfAxes: Triangle;
}

/** A chunk's key in `Terrain.chunks`. */
export const chunkKey = (column: number, row: number): string => `${column}/${row}`;
/** The key of the chunk that holds a point. */
export const chunkKeyAt = (x: number, y: number): string =>
  chunkKey(Math.floor(x / CHUNK_CM), Math.floor(y / CHUNK_CM));

function groups<Group = number[]>(values: ArrayLike<unknown>, size: number): Group[] {
  if (values.length % size) throw new Error("a chunk has a record that is cut short");
  const all = Array.from(values);
  return Array.from({ length: all.length / size }, (_, at) => all.slice(at * size, (at + 1) * size) as Group);
}

const pointsOf = (words: ArrayLike<number>) =>
  groups<Point3>(
    Array.from(words, (word) => word / SUB),
    3,
  );

function shapeOf([code = 0, ...words]: number[]): Shape {
  const [kind, [centre, ...halfAxes]] = [SHAPE_KINDS[code], pointsOf(words) as [Point3, ...Triangle]];
  if (!kind) throw new Error(`a chunk has a shape of kind ${code}`);
  return { kind, centre, halfAxes };
}

function barriersOf(words: Int32Array): Point[][] {
  const barriers = [];
  for (let at = 0; at < words.length; ) {
    const end = at + 1 + 2 * (words[at] ?? 0);
    if (end < at + 5 || end > words.length) throw new Error("a chunk has a malformed barrier");
    barriers.push(groups<Point>(words.subarray(at + 1, end), 2));
    at = end;
  }
  return barriers;
}

function heightOnFloor([a, b, c]: Triangle, x: number, y: number): number {
  const area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  const towardB = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / area;
  const towardC = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / area;
  const inside = towardB >= 0 && towardC >= 0 && towardB + towardC <= 1 + 1e-12;
  return inside ? a[2] + towardB * (b[2] - a[2]) + towardC * (c[2] - a[2]) : -Infinity;
}

/** Finds the outlines of a chunk that may reach into the box round some points. */
class Buckets<Outline extends readonly (Point | Point3)[]> {
  #held = new Map<number, Outline[]>();
  #origin: Point;

  constructor(origin: Point, outlines: Outline[]) {
    this.#origin = origin;
    for (const outline of outlines) {
      for (const bucket of this.#under(outline)) {
        const held = this.#held.get(bucket) ?? [];
        held.push(outline);
        this.#held.set(bucket, held);
      }
    }
  }

  /** An outline may be listed more than once. */
  near(...points: Point[]): Outline[] {
    return this.#under(points).flatMap((bucket) => this.#held.get(bucket) ?? []);
  }

  #under(points: readonly (Point | Point3)[]): number[] {
    const span = (axis: 0 | 1): Point => {
      const places = points.map((point) => Math.floor((point[axis] - this.#origin[axis]) / BUCKET_CM));
      return [Math.max(0, Math.min(...places)), Math.min(BUCKETS - 1, Math.max(...places))];
    };
    const [[left, right], [top, bottom], buckets] = [span(0), span(1), [] as number[]];
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) buckets.push(row * BUCKETS + column);
    }
    return buckets;
  }
}

/** 256 by 256 metres of a map. Its queries take points within it. Grids go row by row, with x varying fastest. */
export class Chunk {
  readonly column: number;
  readonly row: number;
  /** Its least x and y. */
  readonly left: number;
  readonly top: number;
  /** The side of an attribute's cell, and how many make a side of the chunk. */
  readonly cellCm: number;
  readonly cells: number;
  /** 129 by 129, in centimetres. */
  readonly heights: Float32Array;
  /** The water's height over each of 128 by 128 tiles, or NaN. It may lie under the ground. */
  readonly water: Float32Array;
  /** A byte for each cell. */
  readonly attributes: Uint8Array;
  /** Decks and stairs. An object that reaches into several chunks is in each of them. */
  readonly floors: Triangle[];
  readonly shapes: Shape[];
  /** What the shapes come to for a walker: two corners make a wall, and more a convex solid. */
  readonly barriers: Point[][];
  #floors: Buckets<Triangle>;
  #barriers: Buckets<Point[]>;

  /** Throws if the bytes are not a whole, uncompressed chunk. */
  constructor(buffer: ArrayBuffer) {
    const header = viewOf(new Uint8Array(buffer));
    if (buffer.byteLength < HEADER_BYTES || header.getUint32(0) !== MAGIC || header.getUint16(4, true) !== 1) {
      throw new Error("a chunk is not of version 1");
    }
    this.column = header.getUint16(6, true);
    this.row = header.getUint16(8, true);
    this.cellCm = header.getUint16(10, true);
    if (this.cellCm !== 100 && this.cellCm !== 50) throw new Error(`a chunk has cells of ${this.cellCm} cm`);
    this.left = this.column * CHUNK_CM;
    this.top = this.row * CHUNK_CM;
    this.cells = CHUNK_CM / this.cellCm;
    const cmPerRaw = header.getUint32(12, true) / 2 ** 24;
    let at = HEADER_BYTES;
    const take = (size: number) => {
      at += size;
      if (at > buffer.byteLength) throw new Error("a chunk is cut short");
      return buffer.slice(at - size, at);
    };
    const section = (countAt: number) => new Int32Array(take(4 * header.getUint32(countAt, true)));
    const levels = section(16);
    this.floors = groups<Triangle>(pointsOf(section(20)), 3);
    this.shapes = groups(section(24), 13).map(shapeOf);
    this.barriers = barriersOf(section(28));
    this.heights = new Float32Array(new Uint16Array(take(2 * VERTICES ** 2))).map((raw) => raw * cmPerRaw);
    this.attributes = new Uint8Array(take(this.cells ** 2));
    const levelOf = (layer: number) => (layer === NO_WATER ? NaN : (levels[layer] ?? 0) * cmPerRaw);
    this.water = new Float32Array(new Uint8Array(take(TILES ** 2))).map(levelOf);
    this.#floors = new Buckets([this.left, this.top], this.floors);
    this.#barriers = new Buckets([this.left, this.top], this.barriers);
  }

  attribute(x: number, y: number): number {
    return this.attributes[this.#cell(x, y, this.cellCm)] ?? BLOCKS;
  }

  /** Whether the point's cell is blocked. Barriers are not considered. */
  blocked(x: number, y: number): boolean {
    const attribute = this.attribute(x, y);
    return (attribute & BLOCKS) !== 0 || (this.cellCm === 50 && (attribute & 0xc0) === 0x80);
  }

  /** Whether the point's cell is marked as a safe zone. */
  safe(x: number, y: number): boolean {
    return (this.attribute(x, y) & SAFE) !== 0;
  }

  /** Without floors. */
  terrainHeight(x: number, y: number): number {
    const across = (x - this.left) / TILE_CM;
    const down = (y - this.top) / TILE_CM;
    const column = Math.min(Math.floor(across), TILES - 1);
    const row = Math.min(Math.floor(down), TILES - 1);
    const fx = across - column;
    const fy = down - row;
    const at = row * VERTICES + column;
    const near = this.heights[at] ?? 0;
    const far = this.heights[at + VERTICES + 1] ?? 0;
    const side = this.heights[fx <= fy ? at + VERTICES : at + 1] ?? 0;
    return near + Math.max(fx, fy) * (side - near) + Math.min(fx, fy) * (far - side);
  }

  /** Where a walker stands: on the highest of the terrain and the floors. */
  height(x: number, y: number): number {
    const higher = (top: number, floor: Triangle) => Math.max(top, heightOnFloor(floor, x, y));
    return this.#floors.near([x, y]).reduce(higher, this.terrainHeight(x, y));
  }

  /** The water's height, if the point has a layer of it. */
  waterHeight(x: number, y: number): number | undefined {
    const level = this.water[this.#cell(x, y, TILE_CM)];
    return Number.isNaN(level) ? undefined : level;
  }

  /** Over the terrain, and 0 where it is dry. A server's grid marks water but has no levels, so there it is 1. */
  waterDepth(x: number, y: number): number {
    const level = this.waterHeight(x, y);
    if (level === undefined) return this.cellCm === 50 && this.attribute(x, y) & WET ? 1 : 0;
    return Math.max(0, level - this.terrainHeight(x, y));
  }

  /** At least those barriers that reach into the box between two points. */
  barriersNear(from: Point, to: Point): Point[][] {
    return this.#barriers.near(from, to);
  }

  #cell(x: number, y: number, sideCm: number): number {
    return Math.floor((y - this.top) / sideCm) * (CHUNK_CM / sideCm) + Math.floor((x - this.left) / sideCm);
  }
}
