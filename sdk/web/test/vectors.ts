// The shared vectors: node vectors.js FOLDER

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { applyRecords, KINDS, type Seen } from "../src/actors.js";
import { floorMesh, groundMesh, type Mesh, obstacleMesh, type Point, type Point3, waterMesh } from "../src/index.js";
import { Body } from "../src/movement/body.js";
import { blocks, clears, gatesIn } from "../src/movement/gates.js";
import { toSub } from "../src/movement/integers.js";
import { Obstacles } from "../src/movement/obstacles.js";
import { cameraDegreesS, keyDirection } from "../src/movement/steering.js";
import { ServerClock } from "../src/net/clock.js";
import { FrameSplitter, frameOf } from "../src/net/wire.js";
import { chunkKey } from "../src/terrain/chunk.js";
import { unpack } from "../src/terrain/feed.js";
import { Terrain } from "../src/terrain/terrain.js";

const bytesOf = (text: string, encoding: BufferEncoding = "hex") => new Uint8Array(Buffer.from(text, encoding));
const read = (name: string) =>
  JSON.parse(readFileSync(`${process.argv[2]}/${name}.json`, "utf8"), (_, value) =>
    typeof value?.hex === "string" ? bytesOf(value.hex) : value,
  );

function near(found: number | undefined, wanted: number | null, within = 0.01): void {
  const agree = found === undefined || wanted === null ? (found ?? null) === wanted : Math.abs(found - wanted) < within;
  assert.ok(agree, `${found} is not ${wanted}`);
}

async function terrainOf(list = "chunks"): Promise<Terrain> {
  const terrain = new Terrain();
  for (const { column, row, zlib } of read("chunks")[list]) {
    terrain.chunks.set(chunkKey(column, row), await unpack(bytesOf(zlib, "base64")));
  }
  return terrain;
}

test("frames are written as the server writes them, and read from a stream cut at every byte", () => {
  const { client, server } = read("frames");
  for (const { array, frame } of client) assert.deepEqual(frameOf(array), bytesOf(frame));
  const splitter = new FrameSplitter();
  for (const { array, frame } of server) {
    const found = [...bytesOf(frame)].flatMap((byte) => [...splitter.feed(Uint8Array.of(byte))]);
    assert.deepEqual(found, [array]);
  }
});

test("views leave the same actors in the same places", () => {
  const [known, scene] = [new Map<number, Seen>(), { terrain: new Terrain(), localMs: 0, serverMs: 0 }];
  for (const view of read("views").views) {
    const records = [...applyRecords(known, scene, [view.time_ms, bytesOf(view.records)])];
    assert.deepEqual(
      records.map(([kind]) => kind.toUpperCase()),
      view.kinds,
    );
    assert.equal(known.size, view.actors.length);
    for (const seen of view.actors) {
      const actor = known.get(seen.id) ?? assert.fail(`actor ${seen.id} is not known`);
      assert.deepEqual(
        [actor.name, actor.kind, actor.race, actor.radiusCm, actor.point, actor.gates, actor.fight, actor.walking],
        [seen.name, KINDS[seen.kind], seen.race, seen.radius_cm, [seen.x, seen.y, seen.z]].concat([
          gatesIn(seen.gates),
          seen.fight,
          seen.walking,
        ]),
      );
      const { x, y, headingDegrees } = actor.poseAt(view.time_ms + 100);
      near(x, seen.after_100_ms[0]);
      near(y, seen.after_100_ms[1]);
      near(headingDegrees, seen.heading_degrees);
    }
  }
});

test("a late view moves no pose at once, and soon has it where the server says", () => {
  const [known, scene] = [new Map<number, Seen>(), { terrain: new Terrain(), localMs: 0, serverMs: 0 }];
  let widestCm = 0;
  for (const view of read("views").views) {
    scene.localMs = scene.serverMs = view.time_ms + 200;
    const drawn = new Map(Array.from(known.values(), (actor) => [actor, actor.pose]));
    for (const [, actor] of [...applyRecords(known, scene, [view.time_ms, bytesOf(view.records)])]) {
      for (const axis of ["x", "y", "z"] as const) near(actor.pose[axis], (drawn.get(actor) ?? actor.pose)[axis]);
      widestCm = Math.max(widestCm, Math.abs(actor.pose.x - actor.poseAt(scene.serverMs).x));
    }
  }
  assert.ok(widestCm > 100);
  scene.localMs = scene.serverMs += 700;
  for (const actor of known.values()) near(actor.pose.x, actor.poseAt(scene.serverMs).x, 1);
});

for (const prefix of ["", "fine_"]) {
  test(`${prefix}chunks answer each probe`, async () => {
    const terrain = await terrainOf(`${prefix}chunks`);
    for (const probe of read("chunks")[`${prefix}probes`]) {
      const at: Point = probe.at;
      const chunk = terrain.chunkAt(...at);
      near(terrain.height(...at), probe.height);
      near(chunk?.terrainHeight(...at), probe.terrain);
      near(chunk?.waterHeight(...at), probe.water);
      near(chunk?.attribute(...at), probe.attribute);
      assert.equal(terrain.blocked(...at), probe.blocked, `at ${at}`);
    }
  });
}

test("ways are clear, and walks go, exactly as on the server", async () => {
  const [obstacles, { ways, solids, walks }] = [new Obstacles(await terrainOf()), read("sweeps")];
  for (const [x0, y0, x1, y1, clear] of ways) assert.equal(!obstacles.firstHit([x0, y0], [x1, y1]), clear);
  obstacles.discs = solids.map(([x, y, radiusCm]: Point3) => ({ centre: [x, y], radiusCm }));
  const differing = (roundsLips: boolean) =>
    walks.filter((walk: { from: Point; to: Point; step_sub: number; trail_sub: Point[]; end: string }) => {
      const body = Object.assign(new Body(obstacles), { pointSub: toSub(walk.from), roundsLips });
      const steps = walk.trail_sub.map(() => ({ progress: body.stride(walk.to, walk.step_sub), at: body.pointSub }));
      return `${steps.map(({ at }) => at)} ${steps.at(-1)?.progress}` !== `${walk.trail_sub} ${walk.end.toLowerCase()}`;
    });
  assert.deepEqual(differing(true), []);
  assert.notDeepEqual(differing(false), [], "no walk rounds a lip");
});

test("the clock follows the same pongs", () => {
  const { start, pongs } = read("clock");
  const clock = new ServerClock(start[0].server_ms, start[0].local_ms);
  for (const step of pongs) {
    clock.steady = step.steady;
    clock.measure(step.pong, step.local_ms);
    assert.equal(clock.roundTripMs, step.round_trip_ms);
    near(clock.now(step.local_ms + 400), step.after_400_ms);
  }
});

test("keys and gates follow the tables", () => {
  const { keys, gates } = read("controls");
  for (const row of keys) {
    assert.equal(keyDirection(row.keys), row.degrees);
    near(cameraDegreesS(row.degrees), row.camera_degrees_s);
  }
  for (const [bit, row] of gates.entries()) {
    const found = gatesIn(1 << bit);
    assert.deepEqual(found, [row.name]);
    for (const what of ["turn", "act", "camera"] as const) assert.equal(blocks(found, what), row.blocks.includes(what));
    for (const what of ["goal", "keys"] as const) assert.equal(clears(found, what), row.clears.includes(what));
  }
});

/** The middle of each triangle as a point of the map, and the way that its front faces. */
function facesOf({ positions, indices }: Mesh): { middle: Point3; normal: Point3 }[] {
  const corner = (at: number): Point3 => {
    const [x = 0, height = 0, y = 0] = positions.subarray(3 * (indices[at] ?? 0));
    return [100 * x, 100 * y, 100 * height];
  };
  return Array.from({ length: indices.length / 3 }, (_, face) => {
    const [a, b, c] = [corner(3 * face), corner(3 * face + 1), corner(3 * face + 2)];
    const mean = (i: 0 | 1 | 2) => (a[i] + b[i] + c[i]) / 3;
    const cross = (i: 0 | 1 | 2, j: 0 | 1 | 2) => (b[j] - a[j]) * (c[i] - a[i]) - (b[i] - a[i]) * (c[j] - a[j]);
    return { middle: [mean(0), mean(1), mean(2)], normal: [cross(1, 2), cross(2, 0), cross(0, 1)] };
  });
}

test("meshes lie on the surfaces that the probes know, and face outward", async () => {
  const terrain = await terrainOf();
  const chunk = terrain.chunks.get(chunkKey(1, 0)) ?? assert.fail();
  const surfaces = [
    [groundMesh(chunk), (x: number, y: number) => chunk.terrainHeight(x, y)],
    [waterMesh(chunk), (x: number, y: number) => chunk.waterHeight(x, y)],
    [floorMesh(chunk), (x: number, y: number) => terrain.height(x, y)],
  ] as const;
  for (const [mesh, heightAt] of surfaces) {
    assert.ok(mesh.indices.length > 0);
    for (const { middle, normal } of facesOf(mesh)) {
      near(heightAt(middle[0], middle[1]), middle[2], 0.1);
      assert.ok(normal[2] > 0);
    }
  }
  const sides = facesOf(obstacleMesh(chunk)).filter(({ normal }) => Math.abs(normal[2]) < 1);
  const solidAt = (awayCm: number) =>
    sides.filter(({ middle: [x, y], normal: [dx, dy] }) =>
      terrain.blocked(x + (dx * awayCm) / Math.hypot(dx, dy), y + (dy * awayCm) / Math.hypot(dx, dy)),
    );
  assert.deepEqual([solidAt(5).length, solidAt(-5).length > 20], [0, true]);
});
