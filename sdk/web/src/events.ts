import type { Actor } from "./actors.js";
import type { Change, Player } from "./movement/walker.js";
import type { Chunk } from "./terrain/chunk.js";

/** The zone that the player is in. */
export interface Zone {
  readonly name: string;
  readonly mapName: string;
  /** The map's size, in chunks. */
  readonly columns: number;
  readonly rows: number;
  readonly tickHz: number;
  /** How far the player sees. */
  readonly viewCm: number;
  /** The player's id here, and its name, which a token may have chosen. */
  readonly playerId: number;
  readonly playerName: string;
  readonly props: ReadonlyMap<string, unknown>;
}

/** Why a connection ended. `reason` is that of the server's Bye, or `closed`, `timeout` or `malformed`. */
export class Disconnected extends Error {
  override name = "Disconnected";

  constructor(
    readonly reason: string,
    readonly detail = "",
  ) {
    super(detail ? `${reason}: ${detail}` : reason);
  }
}

/** What a client tells its listeners. Its state already shows the change. */
export interface ClientEvents {
  /** The player is in a zone: at first, and after each warp or reconnect. The old zone's actors and chunks have gone. */
  joined(zone: Zone): void;
  /** The player has its place and its terrain, and takes input from now on. */
  ready(): void;
  /** The server has changed the player's speed, gates or position. */
  change(change: Change): void;
  enter(actor: Actor): void;
  leave(actor: Actor): void;
  /** Another actor attacks, or uses a skill. */
  fight(actor: Actor, func: number, arg: number): void;
  /** Properties have changed. A value of null has been removed. */
  props(owner: Actor | Player | Zone, changed: Record<string, unknown>): void;
  /** From the game. `sender` is set for an actor's broadcast. */
  message(topic: string, data: unknown, sender: Actor | Player | undefined): void;
  chunk(chunk: Chunk): void;
  chunkGone(chunk: Chunk): void;
  /** The server's ticks run late, or are on time again. */
  pace(late: boolean, tickHz: number): void;
  /** The connection has ended, and another will be tried. The player stands until `ready`. */
  reconnecting(why: Disconnected): void;
  /** The session is over. */
  closed(why: Disconnected): void;
}

type Name = keyof ClientEvents;

/** Holds events back until `flush`, so that no listener meets a half-applied message. */
export class Emitter {
  #listeners = new Map<Name, Set<ClientEvents[Name]>>();
  #waiting: [Name, unknown[]][] = [];

  on<Event extends Name>(name: Event, listener: ClientEvents[Event]): () => void {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  emit<Event extends Name>(name: Event, ...values: Parameters<ClientEvents[Event]>): void {
    this.#waiting.push([name, values]);
  }

  /** A listener's exception is thrown again on its own, so it is seen and disturbs nothing here. */
  flush(): void {
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      for (const listener of [...(this.#listeners.get(next[0]) ?? [])]) {
        try {
          Reflect.apply(listener, undefined, next[1]);
        } catch (error) {
          queueMicrotask(() => {
            throw error;
          });
        }
      }
    }
  }
}
