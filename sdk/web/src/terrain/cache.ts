// Where compressed chunks are kept between zones and visits.

const MEMORY_BYTES_MAX = 32 << 20;
const STORED_CHUNKS_MAX = 1024;

/** Compressed chunks by their digest in hexadecimal. A failure or a damaged chunk only costs a download. */
export interface ChunkCache {
  get(digest: string): Promise<Uint8Array<ArrayBuffer> | undefined>;
  put(digest: string, packed: Uint8Array<ArrayBuffer>): Promise<void>;
}

/** Past `bytesMax`, the least recently used chunk is forgotten. Any number of clients may share one. */
export function memoryCache(bytesMax = MEMORY_BYTES_MAX): ChunkCache {
  const held = new Map<string, Uint8Array<ArrayBuffer>>();
  let bytes = 0;
  const forget = (digest: string) => {
    bytes -= held.get(digest)?.length ?? 0;
    held.delete(digest);
  };
  return {
    async get(digest) {
      const packed = held.get(digest);
      if (packed) await this.put(digest, packed);
      return packed;
    },
    async put(digest, packed) {
      forget(digest);
      held.set(digest, packed);
      bytes += packed.length;
      for (const oldest of held.keys()) {
        if (bytes <= bytesMax) break;
        forget(oldest);
      }
    },
  };
}

/** In the browser's Cache Storage, so it outlasts the page. Past 1,024 chunks, the oldest go. */
function browserCache(): ChunkCache {
  const open = () => caches.open("truestep-chunks");
  const keyOf = (digest: string) => `/truestep-chunks/${digest}`;
  return {
    async get(digest) {
      const found = await (await open()).match(keyOf(digest));
      return found && new Uint8Array(await found.arrayBuffer());
    },
    async put(digest, packed) {
      const store = await open();
      await store.put(keyOf(digest), new Response(packed));
      for (const key of (await store.keys()).slice(0, -STORED_CHUNKS_MAX)) await store.delete(key);
    },
  };
}

/** Cache Storage exists only for pages on HTTPS or on localhost. */
export function defaultCache(): ChunkCache {
  return "caches" in globalThis ? browserCache() : memoryCache();
}
