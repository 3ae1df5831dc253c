// A chunk as triangles, in the convention of glTF, three.js and WebGL.

import { type Chunk, type Point, type Point3, TILE_CM, TILES, VERTICES } from "./chunk.js";

/** In metres with Y up: the map's x, y and height are x, z and y. Triangles go anticlockwise, seen from outside. */
export interface Mesh {
  /** x, y and z of each vertex. */
  positions: Float32Array;
  /** Three vertices for each triangle. */
  indices: Uint32Array;
}

/** A point of the map as a point of a mesh. */
export function toScene(x: number, y: number, height: number): [x: number, y: number, z: number] {
  return [x / 100, height / 100, y / 100];
}

function meshOf(polygons: (readonly Point3[])[]): Mesh {
  const [positions, indices]: [number[], number[]] = [[], []];
  for (const corners of polygons) {
    const first = positions.length / 3;
    for (const corner of corners) positions.push(...toScene(...corner));
    for (let at = 2; at < corners.length; at++) indices.push(first, first + at - 1, first + at);
  }
  return { positions: new Float32Array(positions), indices: new Uint32Array(indices) };
}

/** The terrain, split into triangles as the server splits it. Vertex i has `chunk.heights[i]`. */
export function groundMesh(chunk: Chunk): Mesh {
  const positions = new Float32Array(3 * VERTICES ** 2);
  const indices = new Uint32Array(6 * TILES ** 2);
  chunk.heights.forEach((height, at) => {
    const [column, row] = [at % VERTICES, Math.floor(at / VERTICES)];
    const far = at + VERTICES + 1;
    positions.set(toScene(chunk.left + column * TILE_CM, chunk.top + row * TILE_CM, height), 3 * at);
    if (column < TILES && row < TILES) indices.set([at, far - 1, far, at, far, at + 1], 6 * (row * TILES + column));
  });
  return { positions, indices };
}

/** The water's surface, a square for each tile where it is over some of the terrain. */
export function waterMesh(chunk: Chunk): Mesh {
  const squares: Point3[][] = [];
  chunk.water.forEach((level, at) => {
    if (Number.isNaN(level)) return;
    const [left, top] = [chunk.left + (at % TILES) * TILE_CM, chunk.top + Math.floor(at / TILES) * TILE_CM];
    const corner = (across: number, down: number): Point3 => [left + across * TILE_CM, top + down * TILE_CM, level];
    const square = [corner(0, 0), corner(0, 1), corner(1, 1), corner(1, 0)];
    if (square.some(([x, y]) => chunk.terrainHeight(x, y) < level)) squares.push(square);
  });
  return meshOf(squares);
}

/** Decks and stairs, facing up. */
export function floorMesh(chunk: Chunk): Mesh {
  return meshOf(
    chunk.floors.map(([a, b, c]) =>
      (b[0] - a[0]) * (c[1] - a[1]) < (b[1] - a[1]) * (c[0] - a[0]) ? [a, b, c] : [a, c, b],
    ),
  );
}

/** The barriers that a walker collides with, as walls and blocks that stand `heightCm` over the ground. */
export function obstacleMesh(chunk: Chunk, heightCm = 200): Mesh {
  const within = (value: number, least: number) => Math.max(least, Math.min(value, least + TILES * TILE_CM - 1));
  const ground = ([x, y]: Point) => chunk.height(within(x, chunk.left), within(y, chunk.top));
  const foot = (corner: Point): Point3 => [...corner, ground(corner) - heightCm / 4];
  const head = (corner: Point): Point3 => [...corner, ground(corner) + heightCm];
  return meshOf(
    chunk.barriers.flatMap((corners) => {
      const sides = corners.map((end, at) => {
        const start = corners.at(at - 1) ?? end;
        return [foot(start), head(start), head(end), foot(end)];
      });
      return corners.length > 2 ? [...sides, corners.map(head).reverse()] : sides;
    }),
  );
}
