// What a client knows, and its answers to the server's messages. It has no socket and no timer.

import { applyRecords, type Scene, type Seen } from "./actors.js";
import type { Emitter, Zone } from "./events.js";
import { gatesIn } from "./movement/gates.js";
import { SUB } from "./movement/integers.js";
import { Obstacles } from "./movement/obstacles.js";
import type { Packet } from "./movement/reports.js";
import { CAUSES, FRAME_MS, Walker } from "./movement/walker.js";
import { type Pong, ServerClock } from "./net/clock.js";
import { type Message, type Send, STAMPS, stampsApart, Tag } from "./net/wire.js";
import type { ChunkCache } from "./terrain/cache.js";
import { type ChunkDrop, type ChunkOffer, type ChunkPart, TerrainFeed } from "./terrain/feed.js";
import { Terrain } from "./terrain/terrain.js";

const PING_MS = 3000;
/**
 * The player stands through a longer gap between updates, since a change may have been waiting unread for as long.
 * A hidden tab's timers fire each second.
 */
const CATCH_UP_MS_MAX = 1100;
const REASONS = ["", "", "", "too fast", "blocked", "gated", "clock", "lag", "bad acknowledgement"];

type Welcome = [version: number, server: string, rights: string[], timeoutMs: number];
type Joined = [number, string, string, string, number, number, number, number, number, number, number, number, number?];
type Changed = [number, number, number, number, number, number, number?, number?, number?];
type Props = [rows: [actor: number | null, changed: Record<string, unknown>][]];
type GameMessage = [topic: string, data?: unknown, sender?: number | null];

export interface Outlets {
  send: Send;
  events: Emitter;
  failed(error: unknown): void;
}

export class Session implements Scene {
  readonly terrain = new Terrain();
  readonly others = new Map<number, Seen>();
  readonly obstacles = new Obstacles(this.terrain);
  readonly player = new Walker(this, this.obstacles, (packet) => this.#report(packet));
  zone: (Zone & { props: Map<string, unknown> }) | undefined;
  clock = new ServerClock(0, 0);
  /** The times of the latest update. */
  localMs = 0;
  serverMs = 0;
  stage: "outside" | "joined" | "placed" | "ready" = "outside";
  corrections = 0;
  pingMs = PING_MS;
  #feed: TerrainFeed;
  #out: Outlets;
  #ack = 0;
  #joinedMs = 0;
  #pingedMs = -Infinity;

  constructor(cache: ChunkCache, out: Outlets) {
    this.#out = out;
    this.#feed = new TerrainFeed(this.terrain, cache, {
      ...out,
      added: (chunk) => out.events.emit("chunk", chunk),
      removed: (chunk) => out.events.emit("chunkGone", chunk),
    });
  }

  /** The connection has ended. What is known stays, to be drawn, until the next zone. */
  suspend(): void {
    this.stage = "outside";
    this.player.reset();
    this.#feed.halt();
  }

  /** Move the player up to now, and send what is due. */
  update(localMs: number): void {
    const serverMs = this.clock.now(localMs);
    const passedMs = localMs - this.localMs;
    // By the slower clock: the server checks speed against both arrivals and stamps.
    const walkedMs = this.clock.steady ? Math.min(passedMs, serverMs - this.serverMs) : passedMs;
    [this.localMs, this.serverMs] = [localMs, serverMs];
    if (this.stage === "outside") return;
    if (this.stage === "ready" && passedMs <= CATCH_UP_MS_MAX) this.#walk(walkedMs);
    if (this.stage === "placed") this.#begin();
    if (localMs - this.#pingedMs >= this.pingMs) {
      this.#pingedMs = localMs;
      this.#out.send([Tag.Ping, Math.floor(localMs) % STAMPS, this.clock.roundTripMs ?? null]);
    }
  }

  /** Throws if the message makes no sense. One that is not known is skipped. */
  handle([tag, ...fields]: Message): void {
    if (tag === Tag.Welcome) this.pingMs = Math.min(PING_MS, (fields as Welcome)[3] / 3);
    else if (tag === Tag.Joined) this.#enter(fields as Joined);
    else if (tag === Tag.Change) this.#change(fields as Changed);
    else if (tag === Tag.View) this.#see(fields as [number, Uint8Array]);
    else if (tag === Tag.Props) this.#takeProps(fields as Props);
    else if (tag === Tag.GameMessage) this.#hear(fields as GameMessage);
    else if (tag === Tag.Pong) this.#measure(fields as Pong);
    else if (tag === Tag.Pace) this.#out.events.emit("pace", ...(fields as [boolean, number]));
    else if (tag === Tag.ChunkOffer) this.#feed.offer(fields as ChunkOffer);
    else if (tag === Tag.ChunkPart) this.#feed.part(fields as ChunkPart);
    else if (tag === Tag.ChunkDrop) this.#feed.drop(fields as ChunkDrop);
  }

  #begin(): void {
    const { terrain, player } = this;
    if (terrain.loading || !terrain.chunkAt(...player.position) || this.clock.roundTripMs === undefined) return;
    this.stage = "ready";
    player.reset();
    this.#out.events.emit("ready");
  }

  #walk(passedMs: number): void {
    const { player } = this;
    let owedMs = player.owedMs + passedMs;
    player.owedMs = 0;
    while (owedMs >= FRAME_MS) {
      owedMs -= FRAME_MS;
      player.advance(Math.floor(this.serverMs - owedMs));
    }
    player.owedMs = owedMs;
  }

  #report({ func, arg, rot, named, stampMs, exact }: Packet): void {
    this.clock.steady = true;
    this.#out.send([Tag.Move, func, arg, rot, ...named, stampMs >>> 0, this.#ack, ...(exact ?? [])]);
  }

  #enter([playerId, playerName, name, mapName, columns, rows, , , , tickHz, viewCm, timeMs, rules = 1]: Joined): void {
    for (const actor of this.others.values()) this.#out.events.emit("leave", actor);
    this.others.clear();
    this.obstacles.discs = [];
    this.#feed.clear();
    this.player.reset();
    this.player.props.clear();
    this.player.body.roundsLips = rules >= 2;
    this.zone = { name, mapName, columns, rows, tickHz, viewCm, playerId, playerName, props: new Map() };
    this.stage = "joined";
    this.clock = new ServerClock(timeMs, this.localMs);
    this.serverMs = timeMs;
    [this.#joinedMs, this.#pingedMs] = [Math.floor(this.localMs), -Infinity];
    this.#out.events.emit("joined", this.zone);
  }

  #change([number, code, x, y, speedSubS, gates, reason = 0, measured = 0, limit = 0]: Changed): void {
    const cause = CAUSES[code];
    if (!cause || this.stage === "outside" || ![number, x, y, speedSubS, gates].every(Number.isInteger)) {
      throw new Error("a change makes no sense, or came before any zone");
    }
    const refusal = cause === "correction" ? { reason: REASONS[reason] || "refused", measured, limit } : undefined;
    const change = { cause, position: [x, y] as const, speedCmS: speedSubS / SUB, gates: gatesIn(gates), refusal };
    this.player.change(change);
    if (refusal) this.corrections++;
    if (this.stage === "joined" && code >= CAUSES.indexOf("join")) this.stage = "placed";
    this.#ack = number;
    this.#out.send([Tag.Ack, number]);
    this.#out.events.emit("change", change);
  }

  #see(view: [number, Uint8Array]): void {
    const isSolid = ({ kind }: Seen) => kind === "stone" || kind === "door";
    let solidsChanged = false;
    for (const [record, actor] of applyRecords(this.others, this, view)) {
      solidsChanged ||= isSolid(actor);
      if (record === "enter" || record === "leave") this.#out.events.emit(record, actor);
      else if (record === "fight") this.#out.events.emit("fight", actor, ...actor.fight);
    }
    if (!solidsChanged) return;
    const solids = [...this.others.values()].filter((actor) => isSolid(actor) && !actor.gates.includes("dead"));
    this.obstacles.discs = solids.map(({ point: [x, y], radiusCm }) => ({ centre: [x, y], radiusCm }));
  }

  #actor(id: number): Seen | Walker | undefined {
    return id === this.zone?.playerId ? this.player : this.others.get(id);
  }

  #takeProps([rows]: Props): void {
    for (const [id, changed] of rows) {
      const owner = id === null ? this.zone : this.#actor(id);
      if (!owner) throw new Error(`properties came for actor ${id}, which is not in view`);
      for (const [name, value] of Object.entries(changed)) {
        if (value === null) owner.props.delete(name);
        else owner.props.set(name, value);
      }
      this.#out.events.emit("props", owner, changed);
    }
  }

  #hear([topic, data = null, sender]: GameMessage): void {
    this.#out.events.emit("message", topic, data, typeof sender === "number" ? this.#actor(sender) : undefined);
  }

  /** An answer to a ping sent in another zone may be on that zone's clock. */
  #measure(pong: Pong): void {
    if (stampsApart(pong[0], this.#joinedMs) < 0) return;
    this.clock.measure(pong, this.localMs);
    this.serverMs = this.clock.now(this.localMs);
  }
}
