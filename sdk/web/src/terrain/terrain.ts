import { contains } from "../movement/hits.js";
import { type Chunk, chunkKeyAt } from "./chunk.js";

/** The part of a map that the client holds. What it lacks blocks. */
export class Terrain {
  /** By `chunkKey`. */
  readonly chunks = new Map<string, Chunk>();
  /** Whether chunks are on their way. */
  loading = false;

  chunkAt(x: number, y: number): Chunk | undefined {
    return this.chunks.get(chunkKeyAt(x, y));
  }

  /** Of the ground or the floor at a point, if that terrain is held. */
  height(x: number, y: number): number | undefined {
    return this.chunkAt(x, y)?.height(x, y);
  }

  /** Whether nobody can stand here: a blocked cell, a solid shape, or terrain that is not held. */
  blocked(x: number, y: number): boolean {
    const [chunk, point] = [this.chunkAt(x, y), [Math.floor(x), Math.floor(y)] as const];
    return (
      !chunk || chunk.blocked(x, y) || chunk.barriersNear(point, point).some((corners) => contains(corners, point))
    );
  }
}
