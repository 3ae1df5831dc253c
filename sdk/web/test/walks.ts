// Random keys and clicks on a clock of its own, for the server's validator to judge. The plan comes on standard input.

import { readFileSync } from "node:fs";
import { Chunk, chunkKey, type Point, type Point3 } from "../src/index.js";
import { Obstacles } from "../src/movement/obstacles.js";
import type { Packet } from "../src/movement/reports.js";
import { FRAME_MS, Walker } from "../src/movement/walker.js";
import { Terrain } from "../src/terrain/terrain.js";

const plan: { chunks: string[]; discs: Point3[]; ways: [Point, Point][]; starts: Point3[]; seconds: number } =
  JSON.parse(readFileSync(0, "utf8"));
const terrain = new Terrain();
for (const blob of plan.chunks) {
  const chunk = new Chunk(new Uint8Array(Buffer.from(blob, "base64")).buffer);
  terrain.chunks.set(chunkKey(chunk.column, chunk.row), chunk);
}

let [seed, touches] = [1, 0];
function below(bound: number): number {
  seed = (seed * 48271) % 2147483647;
  return seed % bound;
}

class FeltObstacles extends Obstacles {
  override firstHit(from: Point, to: Point) {
    const hit = super.firstHit(from, to);
    if (hit) touches++;
    return hit;
  }
}

const obstacles = new FeltObstacles(terrain);
obstacles.discs = plan.discs.map(([x, y, radiusCm]) => ({ centre: [x, y], radiusCm }));

function walk([x, y, speedCmS]: Point3): Packet[] {
  const packets: Packet[] = [];
  const walker = new Walker({ terrain, localMs: 0 }, obstacles, (packet) => packets.push(packet));
  walker.change({ cause: "join", position: [x, y], speedCmS, gates: [], refusal: undefined });
  for (let nowMs = 5000, steerMs = 0; nowMs < 5000 + plan.seconds * 1000; nowMs += FRAME_MS) {
    if (nowMs >= steerMs) {
      walker.keys = below(2) * below(16);
      walker.cameraDegrees = below(2) ? below(360) : 0;
      walker.throttle = below(4) ? 1 : below(100) / 100;
      if (!walker.keys) walker.click(x + below(4000) - 2000, y + below(4000) - 2000);
      steerMs = nowMs + (below(4) ? below(2500) : below(120));
    }
    walker.advance(nowMs);
  }
  return packets;
}

const walks = plan.starts.map(walk);
console.log(JSON.stringify({ walks, touches, clear: plan.ways.map((way) => !obstacles.firstHit(...way)) }));
