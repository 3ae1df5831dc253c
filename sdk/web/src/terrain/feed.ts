// Keeps a terrain in step with the server's offers: from the cache, or else one part at a time.

import { type Bytes, type Send, Tag } from "../net/wire.js";
import type { ChunkCache } from "./cache.js";
import { Chunk, chunkKey } from "./chunk.js";
import type { Terrain } from "./terrain.js";

/** Of a chunk, packed or unpacked. A larger one ends the session. */
const CHUNK_BYTES_MAX = 1 << 25;
/** More offers than this at once end the session. */
const OFFERS_MAX = 4096;

export type ChunkOffer = [column: number, row: number, digest: Bytes];
export type ChunkPart = [column: number, row: number, offset: number, total: number, data: Bytes];
export type ChunkDrop = [column: number, row: number];

interface Offer {
  column: number;
  row: number;
  digest: string;
  stage: "looking" | "missing" | "unpacking";
  parts: Bytes[];
  bytes: number;
}

export interface FeedEvents {
  send: Send;
  added(chunk: Chunk): void;
  removed(chunk: Chunk): void;
  failed(error: unknown): void;
}

/** zlib's own checksum finds any damage. */
export async function unpack(packed: Bytes): Promise<Chunk> {
  let bytes = 0;
  const limited = new TransformStream<Bytes, Bytes>({
    transform(piece, out) {
      bytes += piece.length;
      if (bytes > CHUNK_BYTES_MAX) throw new Error(`a chunk is over ${CHUNK_BYTES_MAX} bytes`);
      out.enqueue(piece);
    },
  });
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limited);
  return new Chunk(await new Response(stream).arrayBuffer());
}

export class TerrainFeed {
  /** By key, nearest first. */
  #wanted = new Map<string, Offer>();
  #fetching: Offer | undefined;

  constructor(
    private readonly terrain: Terrain,
    private readonly cache: ChunkCache,
    private readonly on: FeedEvents,
  ) {}

  offer([column, row, digestBytes]: ChunkOffer): void {
    if (this.#wanted.size >= OFFERS_MAX) throw new Error(`over ${OFFERS_MAX} chunks are on offer`);
    const digest = Array.from(digestBytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const offer: Offer = { column, row, digest, stage: "looking", parts: [], bytes: 0 };
    this.#wanted.set(chunkKey(column, row), offer);
    this.#goOn();
    void this.#lookUp(offer);
  }

  drop([column, row]: ChunkDrop): void {
    this.#wanted.delete(chunkKey(column, row));
    this.#remove(chunkKey(column, row));
    this.#goOn();
  }

  part([column, row, offset, total, data]: ChunkPart): void {
    const offer = this.#fetching;
    if (offer?.column !== column || offer.row !== row || offer.bytes !== offset) return;
    if (total > CHUNK_BYTES_MAX || !data.length) throw new Error("a chunk is too large, or has an empty part");
    offer.parts.push(data);
    offer.bytes += data.length;
    this.#fetching = undefined;
    if (offer.bytes >= total) {
      offer.stage = "unpacking";
      this.#finish(offer).catch((error) => this.#isWanted(offer) && this.on.failed(error));
    }
    this.#goOn();
  }

  /** The connection has ended, so nothing more will come. What is held stays. */
  halt(): void {
    this.#wanted.clear();
    this.#goOn();
  }

  clear(): void {
    this.halt();
    for (const key of this.terrain.chunks.keys()) this.#remove(key);
  }

  async #lookUp(offer: Offer): Promise<void> {
    try {
      const packed = await this.cache.get(offer.digest);
      if (packed) return this.#add(offer, await unpack(packed));
    } catch {
      // The download will replace it.
    }
    offer.stage = "missing";
    this.#goOn();
  }

  async #finish(offer: Offer): Promise<void> {
    const packed = new Uint8Array(await new Blob(offer.parts).arrayBuffer());
    this.#add(offer, await unpack(packed));
    await this.cache.put(offer.digest, packed).catch(() => undefined);
  }

  #isWanted(offer: Offer): boolean {
    return this.#wanted.get(chunkKey(offer.column, offer.row)) === offer;
  }

  #add(offer: Offer, chunk: Chunk): void {
    const key = chunkKey(offer.column, offer.row);
    if (key !== chunkKey(chunk.column, chunk.row)) throw new Error(`chunk ${key} belongs elsewhere`);
    if (!this.#isWanted(offer)) return;
    this.#wanted.delete(key);
    this.#remove(key);
    this.terrain.chunks.set(key, chunk);
    this.#goOn();
    this.on.added(chunk);
  }

  #remove(key: string): void {
    const chunk = this.terrain.chunks.get(key);
    this.terrain.chunks.delete(key);
    if (chunk) this.on.removed(chunk);
  }

  #goOn(): void {
    this.terrain.loading = this.#wanted.size > 0;
    if (this.#fetching && this.#isWanted(this.#fetching)) return;
    const offer = [...this.#wanted.values()].find(({ stage }) => stage === "missing");
    this.#fetching = offer;
    if (offer) this.on.send([Tag.ChunkRequest, offer.column, offer.row, offer.bytes]);
  }
}
