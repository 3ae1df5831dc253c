// The client's own player: keys, clicks and gates, predicted in frames of a fixed length.

import type { Point } from "../terrain/chunk.js";
import type { Terrain } from "../terrain/terrain.js";
import { Body, type Progress } from "./body.js";
import { Easing, type Pose } from "./easing.js";
import { blocks, clears, type Gate } from "./gates.js";
import { length, minus, plus, SUB, same, toSub } from "./integers.js";
import type { Obstacles } from "./obstacles.js";
import { type Frame, type Packet, Reports } from "./reports.js";
import { along, cameraDegreesS, headingOf, keyDirection, wrapped } from "./steering.js";

/** Fixed, so that a player moves alike on every display. */
export const FRAME_MS = 16;
/** A held key names a point this far ahead, renewed on every frame. */
const KEY_DESTINATION_CM = 300;
/** A click nearer than this is ignored. */
const CLICK_CM_MIN = 40;
const COORDINATE_CM_MAX = 2 ** 30;

/** By their numbers on the wire. All from `join` on put the player somewhere. */
export const CAUSES = ["speed", "gates", "join", "stop", "knock_back", "teleport", "correction"] as const;

/** What `Player.act` reports. A skill is `Func.Skill` plus its motion. */
export const Func = { Attack: 2, Combo: 3, MonsterSkill: 4, Emotion: 5, Skill: 128 } as const;

/** Something that the server has done to the player. It holds the whole status. */
export interface Change {
  cause: (typeof CAUSES)[number];
  position: Point;
  speedCmS: number;
  gates: Gate[];
  /** Why a correction was made, what was measured, and the limit. */
  refusal: { reason: string; measured: number; limit: number } | undefined;
}

/** The client's own actor. Input takes effect from the next frame, and is forgotten while a zone loads. */
export interface Player {
  /** The `Key`s that are held. It may be set. */
  keys: number;
  /** The heading that Up moves along. Set it when the user turns the camera. */
  cameraDegrees: number;
  /** Whether the camera follows a player who runs sideways. True at first. */
  cameraFollows: boolean;
  /** Multiplies the speed that the server allows. Below 1 suits an analogue stick; above 1 the server corrects it. */
  throttle: number;
  /** Where to draw it: between two frames, and with the server's changes eased in. */
  readonly pose: Pose;
  /** Where it is predicted to be, in whole centimetres. */
  readonly position: Point;
  /** The point that it was sent to, while it is on its way. */
  readonly goal: Point | undefined;
  readonly speedCmS: number;
  readonly gates: readonly Gate[];
  /** Whether its latest frame moved it. */
  readonly moving: boolean;
  /** Whether it has nowhere to go, and the server has been told so. */
  readonly idle: boolean;
  /** Its own properties, both those that others see and those that they do not. */
  readonly props: ReadonlyMap<string, unknown>;
  press(keys: number): void;
  release(keys: number): void;
  /** Let go of all keys, and give up any destination. */
  stop(): void;
  /** Go straight toward a point, sliding along walls. One nearer than 40 cm is ignored. */
  click(x: number, y: number): void;
  /** Go to each point in turn. A held key, or a wall that stops the player, ends the walk. */
  follow(points: readonly Point[]): void;
  /** Turn on the spot, as before an attack. The next packet reports it. */
  face(headingDegrees: number): void;
  /** Stop, and report an attack or a skill, unless a gate blocks it. */
  act(func: number, arg?: number): void;
}

function wholePoint([x, y]: Point): Point {
  if (Math.abs(x) <= COORDINATE_CM_MAX && Math.abs(y) <= COORDINATE_CM_MAX) return [Math.floor(x), Math.floor(y)];
  throw new RangeError(`the point ${x}, ${y} is not within ${COORDINATE_CM_MAX} cm of the origin`);
}

function finite(name: string, value: number): number {
  if (!Number.isFinite(value)) throw new RangeError(`${name} is ${value}, not a finite number`);
  return value;
}

export class Walker implements Player {
  keys = 0;
  cameraFollows = true;
  speedCmS = 0;
  gates: readonly Gate[] = [];
  readonly props = new Map<string, unknown>();
  readonly body: Body;
  /** Time that has passed and is too short for a frame. The pose is a frame behind, less this. */
  owedMs = 0;
  #cameraDegrees = 0;
  #throttle = 1;
  #headingDegrees = 0;
  #route: Point[] = [];
  #action: [func: number, arg: number] | undefined;
  #beforeSub: Point = [0, 0];
  #easing = new Easing();
  #reports: Reports;

  constructor(
    private readonly scene: { terrain: Terrain; localMs: number },
    obstacles: Obstacles,
    send: (packet: Packet) => void,
  ) {
    this.body = new Body(obstacles);
    this.#reports = new Reports(this.body, send);
  }

  get cameraDegrees(): number {
    return this.#cameraDegrees;
  }

  set cameraDegrees(degrees: number) {
    this.#cameraDegrees = wrapped(finite("cameraDegrees", degrees));
  }

  get throttle(): number {
    return this.#throttle;
  }

  set throttle(factor: number) {
    this.#throttle = Math.max(0, finite("throttle", factor));
  }

  get position(): Point {
    return this.body.position;
  }

  get goal(): Point | undefined {
    return this.#route.at(-1);
  }

  get moving(): boolean {
    return !same(this.#beforeSub, this.body.pointSub);
  }

  get idle(): boolean {
    return !(this.keys || this.#route.length || this.#reports.running || this.#reports.displaced);
  }

  get pose(): Pose {
    const pose = this.#easing.shown(this.#truePose(), this.scene.localMs);
    return { ...pose, z: this.scene.terrain.height(pose.x, pose.y) ?? pose.z };
  }

  press(keys: number): void {
    this.keys |= keys;
  }

  release(keys: number): void {
    this.keys &= ~keys;
  }

  stop(): void {
    this.keys = 0;
    this.#route = [];
  }

  click(x: number, y: number): void {
    if (length(minus(wholePoint([x, y]), this.position)) >= CLICK_CM_MIN) this.follow([[x, y]]);
  }

  follow(points: readonly Point[]): void {
    const route = points.map(wholePoint);
    if (!clears(this.gates, "keys")) this.#route = route;
  }

  face(headingDegrees: number): void {
    const heading = wrapped(finite("a heading", headingDegrees));
    if (heading === this.#headingDegrees || blocks(this.gates, "turn")) return;
    const shown = this.pose;
    this.#headingDegrees = heading;
    this.#easing.absorb(shown, this.#truePose(), this.scene.localMs);
  }

  act(func: number, arg = 0): void {
    const isByte = (value: number) => value === (value & 0xff);
    if (!isByte(func) || !isByte(arg) || func < Func.Attack || (func > Func.Emotion && func < Func.Skill)) {
      throw new RangeError(`func ${func} with arg ${arg} is not an attack or a skill`);
    }
    this.#action = [func, arg];
  }

  /** Forget all input, and stand. */
  reset(): void {
    this.stop();
    this.#action = undefined;
    this.#beforeSub = this.body.pointSub;
    this.owedMs = 0;
  }

  change({ cause, position, speedCmS, gates }: Change): void {
    const begun = gates.filter((gate) => !this.gates.includes(gate));
    const places = CAUSES.indexOf(cause) >= CAUSES.indexOf("join");
    const heldByGate = cause === "stop" && gates.length > 0;
    [this.gates, this.speedCmS] = [gates, speedCmS];
    if (clears(begun, "keys")) this.keys = 0;
    if (clears(begun, "goal") || (places && !heldByGate)) this.#route = [];
    if (!places) return;
    const shown = cause === "join" || cause === "teleport" ? undefined : this.pose;
    this.#beforeSub = this.body.pointSub = toSub(position);
    this.#easing.absorb(shown, this.#truePose(), this.scene.localMs);
    this.#reports.placed(this.#headingDegrees);
  }

  /** Run the frame that ends at a time on the server's clock. */
  advance(endMs: number): void {
    const [start, action, direction] = [this.position, this.#action, keyDirection(this.keys)];
    this.#action = undefined;
    this.#beforeSub = this.body.pointSub;
    if (action && !blocks(this.gates, "act")) {
      this.#route = [];
      this.#reports.stood(this.#frame(start, endMs), ...action);
      return;
    }
    if (direction !== undefined) this.#steer(direction);
    if (this.gates.length) {
      if (direction !== undefined) this.#reports.turned(this.#frame(start, endMs));
    } else if (!this.idle) {
      const progress = this.#move(direction !== undefined);
      this.#reports.moved(this.#frame(start, endMs, direction), progress);
    }
  }

  #truePose(): Pose {
    const [before, after] = [this.#beforeSub, this.body.pointSub];
    const between = (axis: 0 | 1) => (before[axis] + ((after[axis] - before[axis]) * this.owedMs) / FRAME_MS) / SUB;
    const z = this.scene.terrain.height(...this.position) ?? 0;
    return { x: between(0), y: between(1), z, headingDegrees: this.#headingDegrees };
  }

  #frame(start: Point, endMs: number, direction?: number): Frame {
    const [next, headingDegrees] = [this.#route[0], this.#headingDegrees];
    const goalFrom = (point: Point) => next ?? plus(point, along(headingDegrees, KEY_DESTINATION_CM));
    // Keys are steered by the camera too, so their course is the heading, in steps that are worth a packet.
    const course = direction === undefined ? next?.join() : `${direction} ${Math.round(headingDegrees / 15)}`;
    return { startMs: endMs - FRAME_MS, endMs, start, headingDegrees, goalFrom, course };
  }

  #steer(direction: number): void {
    if (!blocks(this.gates, "turn")) this.#route = [];
    this.face(this.#cameraDegrees + direction);
    if (this.cameraFollows && !blocks(this.gates, "camera")) {
      this.cameraDegrees += (cameraDegreesS(direction) * FRAME_MS) / 1000;
    }
  }

  #move(byKeys: boolean): Progress {
    const stepSub = Math.floor((this.speedCmS * this.#throttle * SUB * FRAME_MS) / 1000);
    if (!stepSub || !this.scene.terrain.chunkAt(...this.position)) return "blocked";
    if (byKeys) {
      const reachCm = Math.max(KEY_DESTINATION_CM, (2 * stepSub) / SUB);
      return this.body.stride(plus(this.position, along(this.#headingDegrees, reachCm)), stepSub);
    }
    const [next] = this.#route;
    if (!next) return "standing";
    if (!same(next, this.position)) this.face(headingOf(minus(toSub(next), this.body.pointSub)));
    const progress = this.body.stride(next, stepSub);
    if (progress === "blocked") this.#route = [];
    else if (progress === "arrived") this.#route.shift();
    return this.#route.length ? "moving" : "arrived";
  }
}
