// The other actors, from the packed records of View messages: "Other actors" in docs/reference/clients/protocol.md.

import { Easing, type Pose } from "./movement/easing.js";
import { type Gate, gatesIn } from "./movement/gates.js";
import { minus, SUB, same } from "./movement/integers.js";
import { headingOf } from "./movement/steering.js";
import { stampsApart, viewOf } from "./net/wire.js";
import type { Point, Point3 } from "./terrain/chunk.js";
import type { Terrain } from "./terrain/terrain.js";

const ID_BITS = 20;
const HEAD_BYTES = 3;
const HAS_GOAL = 1;
const WALKS = 2;
const DEGREES_PER_UNIT = 360 / 65_536;
const BODY_AGE_MS = 20;
/** A body that moves is reported every second, so it is not carried on for longer than this. */
const BODY_RECKONED_MS = 1500;
const GRAVITY_CM_S2 = 980;
const RECORDS = ["move", "stand", "leave", "status", "enter", "fight", "body", "onward"] as const;
/** By their numbers on the wire. */
export const KINDS = ["player", "monster", "npc", "stone", "door"] as const;

type RecordKind = (typeof RECORDS)[number];

/** The terrain and the time of the client's latest update. */
export interface Scene {
  terrain: Terrain;
  localMs: number;
  serverMs: number;
}

/** Another actor in view. The same object is kept up to date until it leaves. */
export interface Actor {
  readonly id: number;
  readonly name: string;
  readonly kind: (typeof KINDS)[number];
  /** The number that says how it looks. */
  readonly race: number;
  readonly radiusCm: number;
  readonly speedCmS: number;
  /** True for a walk, and false for a run. */
  readonly walking: boolean;
  readonly gates: readonly Gate[];
  readonly props: ReadonlyMap<string, unknown>;
  /** Where to draw it: carried on to the present, with each new report eased in. */
  readonly pose: Pose;
  readonly moving: boolean;
}

const signed = (value: number, bits: number) => (value << (32 - bits)) >> (32 - bits);
const utf8 = new TextDecoder();

export class Seen implements Actor {
  name = "";
  kind: Actor["kind"] = "monster";
  race = 0;
  radiusCm = 0;
  speedCmS = 0;
  walking = false;
  gates: readonly Gate[] = [];
  readonly props = new Map<string, unknown>();
  /** The func and arg of its latest attack or skill. */
  fight: [func: number, arg: number] = [0, 0];
  /** Where it was at `timeMs` on the server's clock. */
  point: Point3 = [0, 0, 0];
  timeMs = 0;
  goal: Point | undefined;
  headingDegrees = 0;
  /** Set for an actor of the platformer model. */
  #body: { velocity: Point3; airborne: boolean; ageMs: number } | undefined;
  #easing = new Easing();

  constructor(
    readonly id: number,
    private readonly scene: Scene,
  ) {}

  get pose(): Pose {
    const pose = this.#easing.shown(this.poseAt(this.scene.serverMs), this.scene.localMs);
    const ground = this.scene.terrain.height(pose.x, pose.y);
    return this.#body || ground === undefined ? pose : { ...pose, z: ground };
  }

  get moving(): boolean {
    const [now, soon] = [this.poseAt(this.scene.serverMs), this.poseAt(this.scene.serverMs + 1)];
    return now.x !== soon.x || now.y !== soon.y;
  }

  /** Where it is at a later time, if nothing has changed since. */
  poseAt(serverMs: number): Pose {
    const [[x, y, z], { headingDegrees }] = [this.point, this];
    const passedMs = stampsApart(Math.floor(serverMs), this.timeMs) + (serverMs % 1);
    if (this.#body) {
      const { velocity, airborne, ageMs } = this.#body;
      const seconds = Math.max(0, Math.min(passedMs + ageMs, BODY_RECKONED_MS)) / 1000;
      const rise = velocity[2] - (airborne ? (GRAVITY_CM_S2 * seconds) / 2 : 0);
      return { x: x + velocity[0] * seconds, y: y + velocity[1] * seconds, z: z + rise * seconds, headingDegrees };
    }
    const [dx, dy] = this.goal && !this.gates.length ? minus(this.goal, [x, y]) : [0, 0];
    const part = Math.min(1, (this.speedCmS * Math.max(0, passedMs)) / 1000 / (Math.hypot(dx, dy) || 1));
    return { x: x + dx * part, y: y + dy * part, z, headingDegrees };
  }

  /** Take in a record, and give where the next one starts. `fresh` is for an actor that has not been drawn yet. */
  read(kind: Exclude<RecordKind, "leave">, view: DataView, at: number, timeMs: number, fresh: boolean): number {
    if (kind === "fight") {
      this.fight = [view.getUint8(at), view.getUint8(at + 1)];
      return at + 2;
    }
    const shown = fresh ? undefined : this.pose;
    const size = this.#readMotion(kind, view, at);
    this.timeMs = timeMs;
    this.#easing.absorb(shown, this.poseAt(this.scene.serverMs), this.scene.localMs);
    return at + size;
  }

  #readMotion(kind: Exclude<RecordKind, "leave" | "fight">, view: DataView, at: number): number {
    if (kind === "status") return this.#readStatus(view, at);
    if (kind === "enter") return this.#readEnter(view, at);
    if (kind === "body") return this.#readBody(view, at);
    this.#readPoint(view, at, (held, low) => (held & ~0xffff) | low);
    const [x, y] = this.point;
    if (kind === "stand") {
      this.goal = undefined;
      this.headingDegrees = view.getUint16(at + 6, true) * DEGREES_PER_UNIT;
      return 8;
    }
    if (kind === "move") {
      const offsets = view.getUint16(at + 6, true) | (view.getUint8(at + 8) << 16);
      this.goal = [x + signed(offsets, 12), y + signed(offsets >> 12, 12)];
    }
    if (this.goal && !same(this.goal, [x, y])) this.headingDegrees = headingOf(minus(this.goal, [x, y]));
    return kind === "move" ? 9 : 6;
  }

  #readPoint(view: DataView, at: number, merge: (held: number, lowBits: number) => number): void {
    const part = (axis: 0 | 1 | 2) => merge(this.point[axis], view.getUint16(at + 2 * axis, true));
    this.point = [part(0), part(1), part(2)];
  }

  #readStatus(view: DataView, at: number): number {
    const [word, flags] = [(index: number) => view.getInt32(at + 4 * index, true), view.getUint8(at + 30)];
    this.point = [word(0), word(1), word(2)];
    this.goal = flags & HAS_GOAL ? [word(3), word(4)] : undefined;
    this.headingDegrees = view.getUint16(at + 20, true) * DEGREES_PER_UNIT;
    this.speedCmS = view.getUint32(at + 22, true) / SUB;
    this.gates = gatesIn(view.getUint16(at + 28, true));
    this.walking = (flags & WALKS) !== 0;
    this.#body = undefined; // a platformer's BODY follows
    return 31;
  }

  #readEnter(view: DataView, start: number): number {
    const at = start + this.#readStatus(view, start);
    const nameBytes = view.getUint8(at + 7);
    if (at + 8 + nameBytes > view.byteLength) throw new Error("an actor's name is cut short");
    this.kind = KINDS[view.getUint8(at)] ?? "npc";
    this.race = view.getInt32(at + 1, true);
    this.radiusCm = view.getUint16(at + 5, true);
    this.name = utf8.decode(new Uint8Array(view.buffer, view.byteOffset + at + 8, nameBytes));
    return at + 8 + nameBytes - start;
  }

  #readBody(view: DataView, at: number): number {
    const [speed, flags] = [(axis: number) => view.getInt16(at + 6 + 2 * axis, true), view.getUint8(at + 13)];
    this.#readPoint(view, at, (held, low) => held + signed(low - held, 16));
    this.headingDegrees = view.getUint8(at + 12) * 256 * DEGREES_PER_UNIT;
    const velocity = [speed(0), speed(1), speed(2)] as const;
    this.#body = { velocity, airborne: (flags & 3) === 0, ageMs: (flags >> 2) * BODY_AGE_MS };
    return 14;
  }
}

/** Bring `known` up to date with a View, yielding after each record. An actor that enters afresh leaves first. */
export function* applyRecords(
  known: Map<number, Seen>,
  scene: Scene,
  [timeMs, records]: [number, Uint8Array],
): Generator<[RecordKind, Seen]> {
  const [view, entered] = [viewOf(records), new Set<Seen>()];
  for (let at = 0; at < records.length; ) {
    const head = view.getUint16(at, true) | (view.getUint8(at + 2) << 16);
    const [id, kind] = [head % 2 ** ID_BITS, RECORDS[head >> ID_BITS]];
    let actor = known.get(id);
    at += HEAD_BYTES;
    if (!kind || (!actor && kind !== "enter")) throw new Error(`a record of kind ${head >> ID_BITS} for actor ${id}`);
    if (actor && (kind === "leave" || kind === "enter")) {
      known.delete(id);
      yield ["leave", actor];
    }
    if (kind === "leave") continue;
    if (!actor || kind === "enter") {
      actor = new Seen(id, scene);
      known.set(id, actor);
      entered.add(actor);
    }
    at = actor.read(kind, view, at, timeMs, entered.has(actor));
    yield [kind, actor];
  }
}
