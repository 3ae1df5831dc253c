// What stands in a walker's way: blocked cells, barriers, doors and stones. Points are whole centimetres.

import { CHUNK_CM, chunkKey, type Point } from "../terrain/chunk.js";
import type { Terrain } from "../terrain/terrain.js";
import { barrierHit, type Disc, discHit, type Hit } from "./hits.js";
import { length, minus, scaled, UNIT } from "./integers.js";

// The precision with which the server brings each kind of normal to unit length.
const EDGE_NORMAL_SIZE = UNIT * 1024;
const DISC_NORMAL_TIMES = 64;

const sooner = (best?: Hit, next?: Hit) => (next && (!best || next.fraction < best.fraction) ? next : best);

function withUnitNormal({ fraction, normal }: Hit, times: number, over: number): Hit {
  const fine = scaled(normal, times, over || 1);
  return { fraction, normal: scaled(fine, UNIT, length(fine) || 1) };
}

export class Obstacles {
  discs: Disc[] = [];

  constructor(private readonly terrain: Terrain) {}

  /** The first thing met on a way, with a normal of length `UNIT`; nothing if the way is clear. */
  firstHit(from: Point, to: Point): Hit | undefined {
    const ground = sooner(this.#cellHit(from, to), this.#barrierHit(from, to));
    const first = this.discs.reduce((best, disc) => sooner(best, discHit(disc, from, to)), ground);
    if (!first) return undefined;
    if (first !== ground) return withUnitNormal(first, DISC_NORMAL_TIMES, 1);
    return withUnitNormal(first, EDGE_NORMAL_SIZE, Math.max(...first.normal.map(Math.abs)));
  }

  #barrierHit(from: Point, to: Point): Hit | undefined {
    const end = (pick: typeof Math.min, axis: 0 | 1) => Math.floor(pick(from[axis], to[axis]) / CHUNK_CM);
    let best: Hit | undefined;
    for (let row = end(Math.min, 1); row <= end(Math.max, 1); row++) {
      for (let column = end(Math.min, 0); column <= end(Math.max, 0); column++) {
        for (const corners of this.terrain.chunks.get(chunkKey(column, row))?.barriersNear(from, to) ?? []) {
          best = sooner(best, barrierHit(corners, from, to));
        }
      }
    }
    return best;
  }

  #blocked(x: number, y: number): boolean {
    return this.terrain.chunkAt(x, y)?.blocked(x, y) ?? true;
  }

  /** Visit the way's cells in order. Reaches and spans are in half centimetres. */
  #cellHit(from: Point, to: Point): Hit | undefined {
    const chunk = this.terrain.chunkAt(...from);
    if (!chunk || chunk.blocked(...from)) return { fraction: 0, normal: minus(from, to) };
    const [{ cellCm }, [dx, dy]] = [chunk, minus(to, from)];
    const toBorder = (start: number, change: number) =>
      change > 0 ? 2 * (cellCm - (start % cellCm)) - 1 : 2 * (start % cellCm) + 1;
    const [spanX, spanY] = [2 * Math.abs(dx), 2 * Math.abs(dy)];
    let [x, y] = from;
    let [reachX, reachY] = [toBorder(x, dx), toBorder(y, dy)];
    while (reachX <= spanX || reachY <= spanY) {
      const xSoonerBy = reachY * spanX - reachX * spanY;
      const stepX = xSoonerBy >= 0 ? Math.sign(dx) * cellCm : 0;
      const stepY = xSoonerBy <= 0 ? Math.sign(dy) * cellCm : 0;
      const normal = this.#stepRefused(x, y, stepX, stepY);
      if (normal) return { fraction: Math.floor(stepX ? (reachX * UNIT) / spanX : (reachY * UNIT) / spanY), normal };
      [x, reachX] = [x + stepX, reachX + 2 * Math.abs(stepX)];
      [y, reachY] = [y + stepY, reachY + 2 * Math.abs(stepY)];
    }
    return undefined;
  }

  /** The normal of what stops a step to a neighbouring cell. Two cells that touch at a corner leave no gap. */
  #stepRefused(x: number, y: number, stepX: number, stepY: number): Point | undefined {
    const target = this.#blocked(x + stepX, y + stepY);
    if (!stepX || !stepY) return target ? [-stepX, -stepY] : undefined;
    const [besideX, besideY] = [this.#blocked(x + stepX, y), this.#blocked(x, y + stepY)];
    if (!target && !(besideX && besideY)) return undefined;
    if (besideX === besideY) return [-stepX, -stepY];
    return besideX ? [-stepX, 0] : [0, -stepY];
  }
}
