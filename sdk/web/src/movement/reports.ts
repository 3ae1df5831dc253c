// When a moving client sends, and what its packets name: "Moving" in docs/reference/clients/protocol.md, with exact positions.

import type { Point } from "../terrain/chunk.js";
import type { Body, Progress } from "./body.js";
import { length, minus, plus, same, scaled } from "./integers.js";

const MOVING_MS = 300;
/** The least time between two packets about a wall or a change of course. */
const WAITING_MS = 100;
const DESTINATION_CM_MAX = 1000;
const ROT_DEGREES = 5;
const WAIT = 0;
const MOVE = 1;

/** The fields of a Move, but for its acknowledgement. */
export interface Packet {
  func: number;
  arg: number;
  rot: number;
  named: Point;
  stampMs: number;
  /** Set in a MOVE. */
  exact: Point | undefined;
}

/** A frame, and the player at its end. */
export interface Frame {
  startMs: number;
  endMs: number;
  start: Point;
  headingDegrees: number;
  /** Where it is going, seen from a point. */
  goalFrom(point: Point): Point;
  /** Differs when the player has chosen another way. */
  course: unknown;
}

const rotOf = (degrees: number) => Math.floor(degrees / ROT_DEGREES) % (360 / ROT_DEGREES);

function cutDestination(position: Point, goal: Point): Point {
  const way = minus(goal, position);
  return length(way) < DESTINATION_CM_MAX ? goal : plus(position, scaled(way, DESTINATION_CM_MAX, length(way) + 1));
}

export class Reports {
  /** Whether the server thinks that the player is on its way somewhere. */
  running = false;
  #position: Point = [0, 0];
  #named: Point = [0, 0];
  #sentMs = -Infinity;
  #rot = 0;
  #course: unknown;

  constructor(
    private readonly body: Body,
    private readonly send: (packet: Packet) => void,
  ) {}

  /** Whether the player has moved since its latest packet. */
  get displaced(): boolean {
    return !same(this.body.position, this.#position);
  }

  /** The server has put the player somewhere, perhaps on another zone's clock. */
  placed(headingDegrees: number): void {
    this.running = false;
    this.#position = this.body.position;
    this.#rot = rotOf(headingDegrees);
    this.#sentMs = -Infinity;
  }

  /** Send what is due after a frame that was free to move. */
  moved(frame: Frame, progress: Progress): void {
    this.#corner(frame);
    const quietMs = frame.endMs - this.#sentMs;
    if (progress !== "moving") {
      const tooSoon = progress === "blocked" && quietMs < WAITING_MS;
      if (!tooSoon && (this.running || this.displaced)) this.stood(frame, WAIT);
    } else if (!this.running) {
      this.#run(frame, frame.start, frame.startMs);
    } else if (quietMs >= (frame.course === this.#course ? MOVING_MS : WAITING_MS)) {
      this.#run(frame, this.body.position, frame.endMs);
    }
  }

  /** A WAIT, an attack or a skill. */
  stood(frame: Frame, func: number, arg = 0): void {
    this.#send(frame, { func, arg, named: this.body.position, stampMs: frame.endMs, exact: undefined });
  }

  /** Under a gate that allows turning, a MOVE that names the position says which way it faces. */
  turned(frame: Frame): void {
    if (rotOf(frame.headingDegrees) === this.#rot || frame.endMs - this.#sentMs < MOVING_MS) return;
    const { position } = this.body;
    this.#send(frame, { func: MOVE, arg: 0, named: position, stampMs: frame.endMs, exact: position });
    this.running = false;
  }

  /** Report the last point in a straight line from the last report, which spares the server a path search. */
  #corner(frame: Frame): void {
    if (!this.running || same(frame.start, this.#position) || this.body.inStraightReach(this.#position)) return;
    this.#run({ ...frame, course: this.#course, goalFrom: () => this.#named }, frame.start, frame.startMs);
  }

  #run(frame: Frame, exact: Point, stampMs: number): void {
    this.#course = frame.course;
    this.#send(frame, { func: MOVE, arg: 0, named: cutDestination(exact, frame.goalFrom(exact)), stampMs, exact });
  }

  #send(frame: Frame, packet: Omit<Packet, "rot">): void {
    this.running = packet.func === MOVE;
    this.#named = packet.named;
    this.#position = packet.exact ?? packet.named;
    this.#sentMs = packet.stampMs;
    this.#rot = rotOf(frame.headingDegrees);
    this.send({ ...packet, rot: this.#rot });
  }
}
