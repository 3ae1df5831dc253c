// The package as Node sees it: the same, with TCP, a WebSocket that every version has, and a cache on disk.

import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import net from "node:net";
import { join } from "node:path";
import tls from "node:tls";
import { WebSocket } from "ws";
import { Client as AnyClient, type ClientOptions as AnyOptions } from "./client.js";
import type { Link, LinkEvents } from "./net/link.js";
import type { ChunkCache } from "./terrain/cache.js";

export * from "./index.js";

/** How long a socket that is closed may take to send what it still holds. */
const LINGER_MS = 2000;
const LOST = "the connection was lost";

/** How to join. */
export interface ClientOptions extends AnyOptions {
  /** Certificates in PEM, to trust instead of Node's own list. */
  ca?: string;
}

function dialTcp(url: URL, on: LinkEvents, ca: string | undefined): Link {
  const address = { host: url.hostname.replace(/[[\]]/g, ""), port: Number(url.port) };
  const servername = net.isIP(address.host) ? undefined : address.host;
  const socket =
    url.protocol === "tls:" ? tls.connect({ ...address, servername, ca }, on.open) : net.connect(address, on.open);
  socket.setNoDelay();
  socket.on("data", on.data);
  socket.on("error", (error) => on.close(error.message));
  socket.on("close", () => on.close(LOST));
  return {
    send: (frame) => socket.write(frame),
    close: () => socket.end().setTimeout(LINGER_MS, () => socket.destroy()),
  };
}

function dialWebSocket(url: URL, on: LinkEvents, ca: string | undefined): Link {
  const socket = new WebSocket(url, { ca, perMessageDeflate: false });
  socket.on("open", on.open);
  socket.on("message", (data) => on.data(data as Uint8Array));
  socket.on("error", (error) => on.close(error.message));
  socket.on("close", () => on.close(LOST));
  return {
    send: (frame) => socket.send(frame),
    close() {
      socket.close();
      setTimeout(() => socket.terminate(), LINGER_MS).unref();
    },
  };
}

/** One player on a Truestep server. Add listeners, and then `connect`. */
export class Client extends AnyClient {
  /** `url` begins with `ws://`, `wss://`, `tcp://` or `tls://`. */
  constructor(url: string, options: ClientOptions) {
    const dial = (to: URL, on: LinkEvents) =>
      (["tcp:", "tls:"].includes(to.protocol) ? dialTcp : dialWebSocket)(to, on, options.ca);
    super(url, { dial, ...options });
  }
}

/** Chunks as files in a folder, which processes may share. It is never trimmed. */
export function folderCache(folder: string): ChunkCache {
  const pathOf = (digest: string) => join(folder, `${digest}.zlib`);
  return {
    get: (digest) =>
      readFile(pathOf(digest)).then(
        (packed) => new Uint8Array(packed),
        () => undefined,
      ),
    async put(digest, packed) {
      const partial = `${pathOf(digest)}.${randomUUID()}`;
      await mkdir(folder, { recursive: true });
      await writeFile(partial, packed);
      await rename(partial, pathOf(digest));
    },
  };
}
