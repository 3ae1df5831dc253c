// A session on one connection after another, with the timers that keep it going.

import type { Actor } from "./actors.js";
import { type ClientEvents, Disconnected, Emitter, type Zone } from "./events.js";
import type { Player } from "./movement/walker.js";
import { type Dial, dialWebSocket, type Link } from "./net/link.js";
import { type Redirect, Route } from "./net/route.js";
import { FrameSplitter, frameOf, type Message, PROTOCOL_VERSION, Tag } from "./net/wire.js";
import { Session } from "./session.js";
import { type ChunkCache, defaultCache } from "./terrain/cache.js";
import type { Terrain } from "./terrain/terrain.js";

const OFFERS = ["acks", "exact", "terrain", "props"];
/** Between the updates that the client makes by itself. */
const UPDATE_MS = 32;
/** A server that says nothing for this long, although it is pinged, is given up. */
const SILENCE_MS_MAX = 10_000;
/** The same before the first zone, while a page that is still loading may be slow to open a socket. */
const FIRST_SILENCE_MS_MAX = 30_000;
/** Of a longer gap between updates, only this much counts as silence: the server's data may be waiting unread. */
const GAP_MS_MAX = 1000;
const RECONNECT_S = 30;
const TOPIC_BYTES_MAX = 64;

/** How to join. */
export interface ClientOptions {
  /** The character. A token's name overrides it. */
  name: string;
  /** A function is asked for each connection, so that it can give a fresh token. */
  token?: string | (() => string | Promise<string>);
  /** For a new character; by default the server's first. */
  zone?: string;
  /** How long to keep trying when the server is lost: 30 by default. A redirect is followed regardless. */
  reconnectS?: number;
  /** The URLs of further nodes of a cluster, which are tried in turn. */
  nodes?: readonly string[];
  /** By default the browser's Cache Storage, or else memory. */
  cache?: ChunkCache;
  /** Opens connections of your own kind. */
  dial?: Dial;
}

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** One player on a Truestep server. Add listeners, and then `connect`. */
export class Client {
  #options: ClientOptions;
  #route: Route;
  #events = new Emitter();
  #session: Session;
  /** The present connection. Anything that an earlier one reports is ignored. */
  #attempt: { link?: Link } | undefined;
  #silentMs = 0;
  #connected: Promise<void> | undefined;
  #ended = false;
  #updates: ReturnType<typeof setInterval> | undefined;
  /** For the next ping while connected, and for the next attempt while not. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `url` begins with `ws://` or `wss://`; in Node, also with `tcp://` or `tls://`. */
  constructor(url: string, options: ClientOptions) {
    this.#options = options;
    this.#route = new Route(url, options.nodes ?? [], options.reconnectS ?? RECONNECT_S);
    this.#session = new Session(options.cache ?? defaultCache(), {
      send: (message) => this.#attempt?.link?.send(frameOf(message)),
      events: this.#events,
      failed: (error) => this.#lose("malformed", messageOf(error)),
    });
  }

  /** The same object throughout, as are `others` and `terrain`. */
  get player(): Player {
    return this.#session.player;
  }

  /** The actors in view, by id. */
  get others(): ReadonlyMap<number, Actor> {
    return this.#session.others;
  }

  get terrain(): Terrain {
    return this.#session.terrain;
  }

  /** The zone that was joined last. */
  get zone(): Zone | undefined {
    return this.#session.zone;
  }

  /** Whether the player takes input. */
  get ready(): boolean {
    return this.#session.stage === "ready";
  }

  /** Of the server that it is at, which a redirect changes. */
  get url(): string {
    return this.#route.url.href;
  }

  /** The zone's clock at the latest update. */
  get serverMs(): number {
    return this.#session.serverMs;
  }

  /** The latest round trip. */
  get pingMs(): number | undefined {
    return this.#session.clock.roundTripMs;
  }

  /** How often the server has refused the player's position. */
  get corrections(): number {
    return this.#session.corrections;
  }

  /** Gives a function that removes the listener. */
  on<Event extends keyof ClientEvents>(name: Event, listener: ClientEvents[Event]): () => void {
    return this.#events.on(name, listener);
  }

  /** Resolves when the player is first ready, and rejects with `Disconnected`. A client connects once. */
  connect(): Promise<void> {
    this.#connected ??= new Promise((resolve, reject) => {
      if (this.#ended) return reject(new Disconnected("left"));
      this.on("ready", resolve);
      this.on("closed", reject);
      this.#updates = setInterval(() => this.update(), UPDATE_MS);
      void this.#open();
    });
    return this.#connected;
  }

  /** Bring every pose up to now. Call it before drawing a frame; the client also runs without it. */
  update(): void {
    this.#advance();
    const limitMs = this.zone ? SILENCE_MS_MAX : FIRST_SILENCE_MS_MAX;
    if (this.#attempt && this.#silentMs > limitMs) this.#lose("timeout", "the server has stopped answering");
    this.#events.flush();
  }

  /** Send the game a message of plain values. False if the player is in no zone, and it was not sent. */
  send(topic: string, data: unknown = null): boolean {
    if (new TextEncoder().encode(topic).length > TOPIC_BYTES_MAX) {
      throw new RangeError(`the topic "${topic}" is over ${TOPIC_BYTES_MAX} bytes`);
    }
    const frame = frameOf([Tag.GameMessage, topic, data]);
    if (this.#session.stage === "outside") return false;
    this.#attempt?.link?.send(frame);
    return true;
  }

  /** Leave for good. */
  close(): void {
    if (this.#session.stage !== "outside") this.#attempt?.link?.send(frameOf([Tag.Leave]));
    this.#lose("left");
  }

  #advance(): void {
    const nowMs = performance.now();
    this.#silentMs += Math.min(nowMs - this.#session.localMs, GAP_MS_MAX);
    this.#session.update(nowMs);
  }

  async #open(): Promise<void> {
    const attempt: { link?: Link } = {};
    const isPresent = () => this.#attempt === attempt;
    const { name, token = "", zone = "", dial = dialWebSocket } = this.#options;
    [this.#attempt, this.#silentMs] = [attempt, 0];
    try {
      const shown = this.#route.ticket || (typeof token === "string" ? token : await token());
      const greeting = [frameOf([Tag.Hello, PROTOCOL_VERSION, OFFERS, shown]), frameOf([Tag.Join, name, zone])];
      const splitter = new FrameSplitter();
      if (!isPresent()) return;
      attempt.link = dial(this.#route.url, {
        open() {
          for (const frame of isPresent() ? greeting : []) attempt.link?.send(frame);
        },
        data: (bytes) => isPresent() && this.#receive(splitter.feed(bytes)),
        close: (detail) => isPresent() && this.#lose("closed", detail),
      });
    } catch (error) {
      if (isPresent()) this.#lose("closed", messageOf(error));
    }
  }

  #receive(messages: Iterable<Message>): void {
    this.#advance();
    this.#silentMs = 0;
    const ending = this.#handle(messages);
    if (ending) return void this.#lose(...ending);
    // In a hidden tab, Chromium runs a repeating timer once a minute, which is too seldom to stay connected.
    // One that is set while a message is handled is not held back like that.
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.update(), this.#session.pingMs + UPDATE_MS);
    this.update();
  }

  /** Gives the reason to end the connection, if there is one. */
  #handle(messages: Iterable<Message>): [reason: string, detail?: string] | undefined {
    try {
      for (const message of messages) {
        const [tag, ...fields] = message;
        if (tag === Tag.Bye) return [String(fields[0]), String(fields[1] ?? "")];
        if (tag === Tag.Redirect) this.#route.redirected(fields as Redirect);
        if (tag === Tag.Joined) this.#route.joined();
        this.#session.handle(message);
      }
      return undefined;
    } catch (error) {
      return ["malformed", messageOf(error)];
    }
  }

  #lose(reason: string, detail = ""): void {
    if (this.#ended) return;
    const link = this.#attempt?.link;
    this.#attempt = undefined;
    link?.close();
    this.#session.suspend();
    clearTimeout(this.#timer);
    const delayMs = reason === "left" ? undefined : this.#route.next(reason, performance.now());
    this.#ended = delayMs === undefined;
    if (this.#ended) clearInterval(this.#updates);
    else this.#timer = setTimeout(() => this.#open(), delayMs);
    this.#events.emit(this.#ended ? "closed" : "reconnecting", new Disconnected(reason, detail));
    this.#events.flush();
  }
}
