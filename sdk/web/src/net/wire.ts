// Frames of the native protocol: a 32-bit length, then a msgpack array of a tag and its fields.

import { Decoder, Encoder } from "@msgpack/msgpack";

export const PROTOCOL_VERSION = 1;
export const STAMPS = 2 ** 32;
const PREFIX_BYTES = 4;
const CLIENT_FRAME_BYTES_MAX = 4096;
const SERVER_FRAME_BYTES_MAX = 4 << 20;
/** Of a game message's value, and the array that holds it. */
const DEPTH_MAX = 65;

export const Tag = {
  Hello: 0,
  Move: 1,
  Ack: 2,
  Join: 3,
  Leave: 4,
  Ping: 5,
  ChunkRequest: 6,
  GameMessage: 8,
  Welcome: 64,
  Joined: 65,
  Change: 66,
  View: 67,
  Pong: 68,
  ChunkOffer: 69,
  ChunkPart: 70,
  ChunkDrop: 71,
  Bye: 73,
  Pace: 74,
  Redirect: 75,
  Props: 77,
} as const;

export type Bytes = Uint8Array<ArrayBuffer>;
export type Message = [tag: number, ...fields: unknown[]];
export type Send = (message: Message) => void;

const utf8 = new TextDecoder();
const plainValuesOnly = {
  decode: () => null,
  tryToEncode(value: unknown): null {
    if (value instanceof Date || value instanceof Map || value instanceof Set) {
      throw new TypeError(`a ${value.constructor.name} cannot be sent; send a plain value, array or object`);
    }
    return null;
  },
};
const encoder = new Encoder({ extensionCodec: plainValuesOnly, maxDepth: DEPTH_MAX });
// A game may pass on what another player sent, so no key may make a frame unreadable.
const decoder = new Decoder({
  extensionCodec: plainValuesOnly,
  mapKeyConverter: String,
  keyDecoder: {
    canBeCached: (size) => size === "__proto__".length,
    decode: (bytes, at, size) => utf8.decode(bytes.subarray(at, at + size)).replace("__proto__", "_proto_"),
  },
});

/** Read one msgpack value. Byte arrays in it are views of `bytes`. */
export function decodeMsgpack(bytes: Uint8Array): unknown {
  return decoder.decode(bytes);
}

/** The signed difference of two 32-bit stamps. */
export function stampsApart(later: number, earlier: number): number {
  return (later - earlier) | 0;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Throws a RangeError for a message that the server would not take. */
export function frameOf(message: Message): Bytes {
  const body = encoder.encodeSharedRef(message);
  if (body.length > CLIENT_FRAME_BYTES_MAX) {
    throw new RangeError(`a message of ${body.length} bytes is over the limit of ${CLIENT_FRAME_BYTES_MAX}`);
  }
  const frame = new Uint8Array(PREFIX_BYTES + body.length);
  viewOf(frame).setUint32(0, body.length, true);
  frame.set(body, PREFIX_BYTES);
  return frame;
}

/** Finds the messages in a stream that is cut anywhere. */
export class FrameSplitter {
  #unread = new Uint8Array();

  *feed(data: Uint8Array): Generator<Message> {
    const joined = new Uint8Array(this.#unread.length + data.length);
    joined.set(this.#unread);
    joined.set(data, this.#unread.length);
    this.#unread = joined;
    while (this.#unread.length >= PREFIX_BYTES) {
      const size = viewOf(this.#unread).getUint32(0, true);
      if (size > SERVER_FRAME_BYTES_MAX) throw new Error(`a frame of ${size} bytes is over ${SERVER_FRAME_BYTES_MAX}`);
      if (this.#unread.length < PREFIX_BYTES + size) return;
      const message = decodeMsgpack(this.#unread.subarray(PREFIX_BYTES, PREFIX_BYTES + size));
      this.#unread = this.#unread.subarray(PREFIX_BYTES + size);
      if (!Array.isArray(message) || typeof message[0] !== "number") throw new Error("a frame has no tag");
      yield message as Message;
    }
  }
}
