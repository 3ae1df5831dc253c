/*! Truestep's web client, built from sdk/web by `npm run bundle`. Edit the source, not this file.

It includes @msgpack/msgpack, under the ISC licence:

Copyright 2019 The MessagePack Community.

Permission to use, copy, modify, and/or distribute this software for any purpose with or without fee is hereby granted, provided that the above copyright notice and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT, INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF THIS SOFTWARE.
*/

// src/movement/steering.ts
var CAMERA_DEGREES_S = 20;
var Key = { Up: 1, Down: 2, Left: 4, Right: 8 };
var wrapped = (degrees) => (degrees % 360 + 360) % 360;
var headingOf = ([dx, dy]) => wrapped(Math.atan2(dx, dy) * 180 / Math.PI);
function along(degrees, distanceCm) {
  const radians = degrees * Math.PI / 180;
  return [Math.round(Math.sin(radians) * distanceCm), Math.round(Math.cos(radians) * distanceCm)];
}
function keyDirection(keys) {
  const side = keys & Key.Left ? 1 : keys & Key.Right ? -1 : 0;
  if (keys & Key.Up) return wrapped(45 * side);
  if (keys & Key.Down) return 180 - 45 * side;
  return side ? wrapped(90 * side) : void 0;
}
function cameraDegreesS(direction) {
  const aside = Math.min(direction % 180, 180 - direction % 180);
  return (direction < 180 ? aside : 0 - aside) * CAMERA_DEGREES_S / 90;
}

// src/movement/easing.ts
var FADE_MS = 90;
var EASED_CM_MAX = 1200;
var NO_GAP = { x: 0, y: 0, z: 0, headingDegrees: 0 };
var Easing = class {
  #gap = NO_GAP;
  #sinceMs = 0;
  /** What is to be drawn has jumped. `shown` is what was drawn just before, or nothing to jump along. */
  absorb(shown, truth, nowMs) {
    this.#sinceMs = nowMs;
    this.#gap = NO_GAP;
    if (!shown || Math.hypot(shown.x - truth.x, shown.y - truth.y) > EASED_CM_MAX) return;
    const headingDegrees = wrapped(shown.headingDegrees - truth.headingDegrees + 180) - 180;
    this.#gap = { x: shown.x - truth.x, y: shown.y - truth.y, z: shown.z - truth.z, headingDegrees };
  }
  shown({ x, y, z, headingDegrees }, nowMs) {
    const [gap, part] = [this.#gap, Math.exp(Math.min(0, this.#sinceMs - nowMs) / FADE_MS)];
    const heading = wrapped(headingDegrees + gap.headingDegrees * part);
    return { x: x + gap.x * part, y: y + gap.y * part, z: z + gap.z * part, headingDegrees: heading };
  }
};

// src/movement/gates.ts
var GATE_TABLE = {
  dead: { blocks: "turn act camera", clears: "goal keys" },
  stunned: { blocks: "turn act camera", clears: "goal" },
  knock_down: { blocks: "turn act camera", clears: "goal" },
  paralysis: { blocks: "turn act camera", clears: "" },
  faint: { blocks: "turn act camera", clears: "" },
  sleep: { blocks: "turn act camera", clears: "goal" },
  lock: { blocks: "turn camera", clears: "goal" },
  moving_skill: { blocks: "", clears: "goal" },
  syncing: { blocks: "turn act", clears: "goal" },
  private_shop: { blocks: "turn act camera", clears: "" },
  emotion: { blocks: "turn act camera", clears: "" }
};
var GATES = Object.keys(GATE_TABLE);
function gatesIn(mask) {
  return GATES.filter((_, bit) => mask >> bit & 1);
}
function blocks(gates, what) {
  return gates.some((gate) => GATE_TABLE[gate].blocks.includes(what));
}
function clears(gates, what) {
  return gates.some((gate) => GATE_TABLE[gate].clears.includes(what));
}

// src/movement/integers.ts
var SUB = 256;
var UNIT = 65536;
var plus = (a, b) => [a[0] + b[0], a[1] + b[1]];
var minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
var dot = (a, b) => a[0] * b[0] + a[1] * b[1];
var same = (a, b) => a[0] === b[0] && a[1] === b[1];
var length = (a) => Math.floor(Math.sqrt(dot(a, a)));
var scale = (value, times, over) => Math.trunc(value * times / over) + 0;
var scaled = (a, times, over) => [
  scale(a[0], times, over),
  scale(a[1], times, over)
];
var toCm = (pointSub) => [Math.floor(pointSub[0] / SUB), Math.floor(pointSub[1] / SUB)];
var toSub = (point) => [point[0] * SUB + SUB / 2, point[1] * SUB + SUB / 2];

// node_modules/@msgpack/msgpack/dist.esm/utils/utf8.mjs
function utf8Count(str) {
  const strLength = str.length;
  let byteLength = 0;
  let pos = 0;
  while (pos < strLength) {
    let value = str.charCodeAt(pos++);
    if ((value & 4294967168) === 0) {
      byteLength++;
      continue;
    } else if ((value & 4294965248) === 0) {
      byteLength += 2;
    } else {
      if (value >= 55296 && value <= 56319) {
        if (pos < strLength) {
          const extra = str.charCodeAt(pos);
          if ((extra & 64512) === 56320) {
            ++pos;
            value = ((value & 1023) << 10) + (extra & 1023) + 65536;
          }
        }
      }
      if ((value & 4294901760) === 0) {
        byteLength += 3;
      } else {
        byteLength += 4;
      }
    }
  }
  return byteLength;
}
function utf8EncodeJs(str, output, outputOffset) {
  const strLength = str.length;
  let offset = outputOffset;
  let pos = 0;
  while (pos < strLength) {
    let value = str.charCodeAt(pos++);
    if ((value & 4294967168) === 0) {
      output[offset++] = value;
      continue;
    } else if ((value & 4294965248) === 0) {
      output[offset++] = value >> 6 & 31 | 192;
    } else {
      if (value >= 55296 && value <= 56319) {
        if (pos < strLength) {
          const extra = str.charCodeAt(pos);
          if ((extra & 64512) === 56320) {
            ++pos;
            value = ((value & 1023) << 10) + (extra & 1023) + 65536;
          }
        }
      }
      if ((value & 4294901760) === 0) {
        output[offset++] = value >> 12 & 15 | 224;
        output[offset++] = value >> 6 & 63 | 128;
      } else {
        output[offset++] = value >> 18 & 7 | 240;
        output[offset++] = value >> 12 & 63 | 128;
        output[offset++] = value >> 6 & 63 | 128;
      }
    }
    output[offset++] = value & 63 | 128;
  }
}
var sharedTextEncoder = new TextEncoder();
var TEXT_ENCODER_THRESHOLD = 50;
function utf8EncodeTE(str, output, outputOffset) {
  sharedTextEncoder.encodeInto(str, output.subarray(outputOffset));
}
function utf8Encode(str, output, outputOffset) {
  if (str.length > TEXT_ENCODER_THRESHOLD) {
    utf8EncodeTE(str, output, outputOffset);
  } else {
    utf8EncodeJs(str, output, outputOffset);
  }
}
var CHUNK_SIZE = 4096;
function utf8DecodeJs(bytes, inputOffset, byteLength) {
  let offset = inputOffset;
  const end = offset + byteLength;
  const units = [];
  let result = "";
  while (offset < end) {
    const byte1 = bytes[offset++];
    if ((byte1 & 128) === 0) {
      units.push(byte1);
    } else if ((byte1 & 224) === 192) {
      const byte2 = bytes[offset++] & 63;
      units.push((byte1 & 31) << 6 | byte2);
    } else if ((byte1 & 240) === 224) {
      const byte2 = bytes[offset++] & 63;
      const byte3 = bytes[offset++] & 63;
      units.push((byte1 & 31) << 12 | byte2 << 6 | byte3);
    } else if ((byte1 & 248) === 240) {
      const byte2 = bytes[offset++] & 63;
      const byte3 = bytes[offset++] & 63;
      const byte4 = bytes[offset++] & 63;
      let unit = (byte1 & 7) << 18 | byte2 << 12 | byte3 << 6 | byte4;
      if (unit > 65535) {
        unit -= 65536;
        units.push(unit >>> 10 & 1023 | 55296);
        unit = 56320 | unit & 1023;
      }
      units.push(unit);
    } else {
      units.push(byte1);
    }
    if (units.length >= CHUNK_SIZE) {
      result += String.fromCharCode(...units);
      units.length = 0;
    }
  }
  if (units.length > 0) {
    result += String.fromCharCode(...units);
  }
  return result;
}
var sharedTextDecoder = new TextDecoder();
var TEXT_DECODER_THRESHOLD = 200;
function utf8DecodeTD(bytes, inputOffset, byteLength) {
  const stringBytes = bytes.subarray(inputOffset, inputOffset + byteLength);
  return sharedTextDecoder.decode(stringBytes);
}
function utf8Decode(bytes, inputOffset, byteLength) {
  if (byteLength > TEXT_DECODER_THRESHOLD) {
    return utf8DecodeTD(bytes, inputOffset, byteLength);
  } else {
    return utf8DecodeJs(bytes, inputOffset, byteLength);
  }
}

// node_modules/@msgpack/msgpack/dist.esm/ExtData.mjs
var ExtData = class {
  type;
  data;
  constructor(type, data) {
    this.type = type;
    this.data = data;
  }
};

// node_modules/@msgpack/msgpack/dist.esm/DecodeError.mjs
var DecodeError = class _DecodeError extends Error {
  constructor(message) {
    super(message);
    const proto = Object.create(_DecodeError.prototype);
    Object.setPrototypeOf(this, proto);
    Object.defineProperty(this, "name", {
      configurable: true,
      enumerable: false,
      value: _DecodeError.name
    });
  }
};

// node_modules/@msgpack/msgpack/dist.esm/utils/int.mjs
var UINT32_MAX = 4294967295;
function setUint64(view, offset, value) {
  const high = value / 4294967296;
  const low = value;
  view.setUint32(offset, high);
  view.setUint32(offset + 4, low);
}
function setInt64(view, offset, value) {
  const high = Math.floor(value / 4294967296);
  const low = value;
  view.setUint32(offset, high);
  view.setUint32(offset + 4, low);
}
function getInt64(view, offset) {
  const high = view.getInt32(offset);
  const low = view.getUint32(offset + 4);
  return high * 4294967296 + low;
}
function getUint64(view, offset) {
  const high = view.getUint32(offset);
  const low = view.getUint32(offset + 4);
  return high * 4294967296 + low;
}

// node_modules/@msgpack/msgpack/dist.esm/timestamp.mjs
var EXT_TIMESTAMP = -1;
var TIMESTAMP32_MAX_SEC = 4294967296 - 1;
var TIMESTAMP64_MAX_SEC = 17179869184 - 1;
function encodeTimeSpecToTimestamp({ sec, nsec }) {
  if (sec >= 0 && nsec >= 0 && sec <= TIMESTAMP64_MAX_SEC) {
    if (nsec === 0 && sec <= TIMESTAMP32_MAX_SEC) {
      const rv = new Uint8Array(4);
      const view = new DataView(rv.buffer);
      view.setUint32(0, sec);
      return rv;
    } else {
      const secHigh = sec / 4294967296;
      const secLow = sec & 4294967295;
      const rv = new Uint8Array(8);
      const view = new DataView(rv.buffer);
      view.setUint32(0, nsec << 2 | secHigh & 3);
      view.setUint32(4, secLow);
      return rv;
    }
  } else {
    const rv = new Uint8Array(12);
    const view = new DataView(rv.buffer);
    view.setUint32(0, nsec);
    setInt64(view, 4, sec);
    return rv;
  }
}
function encodeDateToTimeSpec(date) {
  const msec = date.getTime();
  const sec = Math.floor(msec / 1e3);
  const nsec = (msec - sec * 1e3) * 1e6;
  const nsecInSec = Math.floor(nsec / 1e9);
  return {
    sec: sec + nsecInSec,
    nsec: nsec - nsecInSec * 1e9
  };
}
function encodeTimestampExtension(object) {
  if (object instanceof Date) {
    const timeSpec = encodeDateToTimeSpec(object);
    return encodeTimeSpecToTimestamp(timeSpec);
  } else {
    return null;
  }
}
function decodeTimestampToTimeSpec(data) {
  const view = new DataView(data.buffer, data.byteOffset, data.byteLength);
  switch (data.byteLength) {
    case 4: {
      const sec = view.getUint32(0);
      const nsec = 0;
      return { sec, nsec };
    }
    case 8: {
      const nsec30AndSecHigh2 = view.getUint32(0);
      const secLow32 = view.getUint32(4);
      const sec = (nsec30AndSecHigh2 & 3) * 4294967296 + secLow32;
      const nsec = nsec30AndSecHigh2 >>> 2;
      return { sec, nsec };
    }
    case 12: {
      const sec = getInt64(view, 4);
      const nsec = view.getUint32(0);
      return { sec, nsec };
    }
    default:
      throw new DecodeError(`Unrecognized data size for timestamp (expected 4, 8, or 12): ${data.length}`);
  }
}
function decodeTimestampExtension(data) {
  const timeSpec = decodeTimestampToTimeSpec(data);
  return new Date(timeSpec.sec * 1e3 + timeSpec.nsec / 1e6);
}
var timestampExtension = {
  type: EXT_TIMESTAMP,
  encode: encodeTimestampExtension,
  decode: decodeTimestampExtension
};

// node_modules/@msgpack/msgpack/dist.esm/ExtensionCodec.mjs
var ExtensionCodec = class _ExtensionCodec {
  static defaultCodec = new _ExtensionCodec();
  // ensures ExtensionCodecType<X> matches ExtensionCodec<X>
  // this will make type errors a lot more clear
  // eslint-disable-next-line @typescript-eslint/naming-convention
  __brand;
  // built-in extensions
  builtInEncoders = [];
  builtInDecoders = [];
  // custom extensions
  encoders = [];
  decoders = [];
  constructor() {
    this.register(timestampExtension);
  }
  register({ type, encode, decode }) {
    if (type >= 0) {
      this.encoders[type] = encode;
      this.decoders[type] = decode;
    } else {
      const index = -1 - type;
      this.builtInEncoders[index] = encode;
      this.builtInDecoders[index] = decode;
    }
  }
  tryToEncode(object, context) {
    for (let i = 0; i < this.builtInEncoders.length; i++) {
      const encodeExt = this.builtInEncoders[i];
      if (encodeExt != null) {
        const data = encodeExt(object, context);
        if (data != null) {
          const type = -1 - i;
          return new ExtData(type, data);
        }
      }
    }
    for (let i = 0; i < this.encoders.length; i++) {
      const encodeExt = this.encoders[i];
      if (encodeExt != null) {
        const data = encodeExt(object, context);
        if (data != null) {
          const type = i;
          return new ExtData(type, data);
        }
      }
    }
    if (object instanceof ExtData) {
      return object;
    }
    return null;
  }
  decode(data, type, context) {
    const decodeExt = type < 0 ? this.builtInDecoders[-1 - type] : this.decoders[type];
    if (decodeExt) {
      return decodeExt(data, type, context);
    } else {
      return new ExtData(type, data);
    }
  }
};

// node_modules/@msgpack/msgpack/dist.esm/utils/typedArrays.mjs
function isArrayBufferLike(buffer) {
  return buffer instanceof ArrayBuffer || typeof SharedArrayBuffer !== "undefined" && buffer instanceof SharedArrayBuffer;
}
function ensureUint8Array(buffer) {
  if (buffer instanceof Uint8Array) {
    return buffer;
  } else if (ArrayBuffer.isView(buffer)) {
    return new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.byteLength);
  } else if (isArrayBufferLike(buffer)) {
    return new Uint8Array(buffer);
  } else {
    return Uint8Array.from(buffer);
  }
}

// node_modules/@msgpack/msgpack/dist.esm/Encoder.mjs
var DEFAULT_MAX_DEPTH = 100;
var DEFAULT_INITIAL_BUFFER_SIZE = 2048;
var Encoder = class _Encoder {
  extensionCodec;
  context;
  useBigInt64;
  maxDepth;
  initialBufferSize;
  sortKeys;
  forceFloat32;
  ignoreUndefined;
  forceIntegerToFloat;
  pos;
  view;
  bytes;
  entered = false;
  constructor(options) {
    this.extensionCodec = options?.extensionCodec ?? ExtensionCodec.defaultCodec;
    this.context = options?.context;
    this.useBigInt64 = options?.useBigInt64 ?? false;
    this.maxDepth = options?.maxDepth ?? DEFAULT_MAX_DEPTH;
    this.initialBufferSize = options?.initialBufferSize ?? DEFAULT_INITIAL_BUFFER_SIZE;
    this.sortKeys = options?.sortKeys ?? false;
    this.forceFloat32 = options?.forceFloat32 ?? false;
    this.ignoreUndefined = options?.ignoreUndefined ?? false;
    this.forceIntegerToFloat = options?.forceIntegerToFloat ?? false;
    this.pos = 0;
    this.view = new DataView(new ArrayBuffer(this.initialBufferSize));
    this.bytes = new Uint8Array(this.view.buffer);
  }
  clone() {
    return new _Encoder({
      extensionCodec: this.extensionCodec,
      context: this.context,
      useBigInt64: this.useBigInt64,
      maxDepth: this.maxDepth,
      initialBufferSize: this.initialBufferSize,
      sortKeys: this.sortKeys,
      forceFloat32: this.forceFloat32,
      ignoreUndefined: this.ignoreUndefined,
      forceIntegerToFloat: this.forceIntegerToFloat
    });
  }
  reinitializeState() {
    this.pos = 0;
  }
  /**
   * This is almost equivalent to {@link Encoder#encode}, but it returns an reference of the encoder's internal buffer and thus much faster than {@link Encoder#encode}.
   *
   * @returns Encodes the object and returns a shared reference the encoder's internal buffer.
   */
  encodeSharedRef(object) {
    if (this.entered) {
      const instance = this.clone();
      return instance.encodeSharedRef(object);
    }
    try {
      this.entered = true;
      this.reinitializeState();
      this.doEncode(object, 1);
      return this.bytes.subarray(0, this.pos);
    } finally {
      this.entered = false;
    }
  }
  /**
   * @returns Encodes the object and returns a copy of the encoder's internal buffer.
   */
  encode(object) {
    if (this.entered) {
      const instance = this.clone();
      return instance.encode(object);
    }
    try {
      this.entered = true;
      this.reinitializeState();
      this.doEncode(object, 1);
      return this.bytes.slice(0, this.pos);
    } finally {
      this.entered = false;
    }
  }
  doEncode(object, depth) {
    if (depth > this.maxDepth) {
      throw new Error(`Too deep objects in depth ${depth}`);
    }
    if (object == null) {
      this.encodeNil();
    } else if (typeof object === "boolean") {
      this.encodeBoolean(object);
    } else if (typeof object === "number") {
      if (!this.forceIntegerToFloat) {
        this.encodeNumber(object);
      } else {
        this.encodeNumberAsFloat(object);
      }
    } else if (typeof object === "string") {
      this.encodeString(object);
    } else if (this.useBigInt64 && typeof object === "bigint") {
      this.encodeBigInt64(object);
    } else {
      this.encodeObject(object, depth);
    }
  }
  ensureBufferSizeToWrite(sizeToWrite) {
    const requiredSize = this.pos + sizeToWrite;
    if (this.view.byteLength < requiredSize) {
      this.resizeBuffer(requiredSize * 2);
    }
  }
  resizeBuffer(newSize) {
    const newBuffer = new ArrayBuffer(newSize);
    const newBytes = new Uint8Array(newBuffer);
    const newView = new DataView(newBuffer);
    newBytes.set(this.bytes);
    this.view = newView;
    this.bytes = newBytes;
  }
  encodeNil() {
    this.writeU8(192);
  }
  encodeBoolean(object) {
    if (object === false) {
      this.writeU8(194);
    } else {
      this.writeU8(195);
    }
  }
  encodeNumber(object) {
    if (!this.forceIntegerToFloat && Number.isSafeInteger(object)) {
      if (object >= 0) {
        if (object < 128) {
          this.writeU8(object);
        } else if (object < 256) {
          this.writeU8(204);
          this.writeU8(object);
        } else if (object < 65536) {
          this.writeU8(205);
          this.writeU16(object);
        } else if (object < 4294967296) {
          this.writeU8(206);
          this.writeU32(object);
        } else if (!this.useBigInt64) {
          this.writeU8(207);
          this.writeU64(object);
        } else {
          this.encodeNumberAsFloat(object);
        }
      } else {
        if (object >= -32) {
          this.writeU8(224 | object + 32);
        } else if (object >= -128) {
          this.writeU8(208);
          this.writeI8(object);
        } else if (object >= -32768) {
          this.writeU8(209);
          this.writeI16(object);
        } else if (object >= -2147483648) {
          this.writeU8(210);
          this.writeI32(object);
        } else if (!this.useBigInt64) {
          this.writeU8(211);
          this.writeI64(object);
        } else {
          this.encodeNumberAsFloat(object);
        }
      }
    } else {
      this.encodeNumberAsFloat(object);
    }
  }
  encodeNumberAsFloat(object) {
    if (this.forceFloat32) {
      this.writeU8(202);
      this.writeF32(object);
    } else {
      this.writeU8(203);
      this.writeF64(object);
    }
  }
  encodeBigInt64(object) {
    if (object >= BigInt(0)) {
      this.writeU8(207);
      this.writeBigUint64(object);
    } else {
      this.writeU8(211);
      this.writeBigInt64(object);
    }
  }
  writeStringHeader(byteLength) {
    if (byteLength < 32) {
      this.writeU8(160 + byteLength);
    } else if (byteLength < 256) {
      this.writeU8(217);
      this.writeU8(byteLength);
    } else if (byteLength < 65536) {
      this.writeU8(218);
      this.writeU16(byteLength);
    } else if (byteLength < 4294967296) {
      this.writeU8(219);
      this.writeU32(byteLength);
    } else {
      throw new Error(`Too long string: ${byteLength} bytes in UTF-8`);
    }
  }
  encodeString(object) {
    const maxHeaderSize = 1 + 4;
    const byteLength = utf8Count(object);
    this.ensureBufferSizeToWrite(maxHeaderSize + byteLength);
    this.writeStringHeader(byteLength);
    utf8Encode(object, this.bytes, this.pos);
    this.pos += byteLength;
  }
  encodeObject(object, depth) {
    const ext = this.extensionCodec.tryToEncode(object, this.context);
    if (ext != null) {
      this.encodeExtension(ext);
    } else if (Array.isArray(object)) {
      this.encodeArray(object, depth);
    } else if (ArrayBuffer.isView(object)) {
      this.encodeBinary(object);
    } else if (typeof object === "object") {
      this.encodeMap(object, depth);
    } else {
      throw new Error(`Unrecognized object: ${Object.prototype.toString.apply(object)}`);
    }
  }
  encodeBinary(object) {
    const size = object.byteLength;
    if (size < 256) {
      this.writeU8(196);
      this.writeU8(size);
    } else if (size < 65536) {
      this.writeU8(197);
      this.writeU16(size);
    } else if (size < 4294967296) {
      this.writeU8(198);
      this.writeU32(size);
    } else {
      throw new Error(`Too large binary: ${size}`);
    }
    const bytes = ensureUint8Array(object);
    this.writeU8a(bytes);
  }
  encodeArray(object, depth) {
    const size = object.length;
    if (size < 16) {
      this.writeU8(144 + size);
    } else if (size < 65536) {
      this.writeU8(220);
      this.writeU16(size);
    } else if (size < 4294967296) {
      this.writeU8(221);
      this.writeU32(size);
    } else {
      throw new Error(`Too large array: ${size}`);
    }
    for (const item of object) {
      this.doEncode(item, depth + 1);
    }
  }
  countWithoutUndefined(object, keys) {
    let count = 0;
    for (const key of keys) {
      if (object[key] !== void 0) {
        count++;
      }
    }
    return count;
  }
  encodeMap(object, depth) {
    const keys = Object.keys(object);
    if (this.sortKeys) {
      keys.sort();
    }
    const size = this.ignoreUndefined ? this.countWithoutUndefined(object, keys) : keys.length;
    if (size < 16) {
      this.writeU8(128 + size);
    } else if (size < 65536) {
      this.writeU8(222);
      this.writeU16(size);
    } else if (size < 4294967296) {
      this.writeU8(223);
      this.writeU32(size);
    } else {
      throw new Error(`Too large map object: ${size}`);
    }
    for (const key of keys) {
      const value = object[key];
      if (!(this.ignoreUndefined && value === void 0)) {
        this.encodeString(key);
        this.doEncode(value, depth + 1);
      }
    }
  }
  encodeExtension(ext) {
    if (typeof ext.data === "function") {
      const data = ext.data(this.pos + 6);
      const size2 = data.length;
      if (size2 >= 4294967296) {
        throw new Error(`Too large extension object: ${size2}`);
      }
      this.writeU8(201);
      this.writeU32(size2);
      this.writeI8(ext.type);
      this.writeU8a(data);
      return;
    }
    const size = ext.data.length;
    if (size === 1) {
      this.writeU8(212);
    } else if (size === 2) {
      this.writeU8(213);
    } else if (size === 4) {
      this.writeU8(214);
    } else if (size === 8) {
      this.writeU8(215);
    } else if (size === 16) {
      this.writeU8(216);
    } else if (size < 256) {
      this.writeU8(199);
      this.writeU8(size);
    } else if (size < 65536) {
      this.writeU8(200);
      this.writeU16(size);
    } else if (size < 4294967296) {
      this.writeU8(201);
      this.writeU32(size);
    } else {
      throw new Error(`Too large extension object: ${size}`);
    }
    this.writeI8(ext.type);
    this.writeU8a(ext.data);
  }
  writeU8(value) {
    this.ensureBufferSizeToWrite(1);
    this.view.setUint8(this.pos, value);
    this.pos++;
  }
  writeU8a(values) {
    const size = values.length;
    this.ensureBufferSizeToWrite(size);
    this.bytes.set(values, this.pos);
    this.pos += size;
  }
  writeI8(value) {
    this.ensureBufferSizeToWrite(1);
    this.view.setInt8(this.pos, value);
    this.pos++;
  }
  writeU16(value) {
    this.ensureBufferSizeToWrite(2);
    this.view.setUint16(this.pos, value);
    this.pos += 2;
  }
  writeI16(value) {
    this.ensureBufferSizeToWrite(2);
    this.view.setInt16(this.pos, value);
    this.pos += 2;
  }
  writeU32(value) {
    this.ensureBufferSizeToWrite(4);
    this.view.setUint32(this.pos, value);
    this.pos += 4;
  }
  writeI32(value) {
    this.ensureBufferSizeToWrite(4);
    this.view.setInt32(this.pos, value);
    this.pos += 4;
  }
  writeF32(value) {
    this.ensureBufferSizeToWrite(4);
    this.view.setFloat32(this.pos, value);
    this.pos += 4;
  }
  writeF64(value) {
    this.ensureBufferSizeToWrite(8);
    this.view.setFloat64(this.pos, value);
    this.pos += 8;
  }
  writeU64(value) {
    this.ensureBufferSizeToWrite(8);
    setUint64(this.view, this.pos, value);
    this.pos += 8;
  }
  writeI64(value) {
    this.ensureBufferSizeToWrite(8);
    setInt64(this.view, this.pos, value);
    this.pos += 8;
  }
  writeBigUint64(value) {
    this.ensureBufferSizeToWrite(8);
    this.view.setBigUint64(this.pos, value);
    this.pos += 8;
  }
  writeBigInt64(value) {
    this.ensureBufferSizeToWrite(8);
    this.view.setBigInt64(this.pos, value);
    this.pos += 8;
  }
};

// node_modules/@msgpack/msgpack/dist.esm/utils/prettyByte.mjs
function prettyByte(byte) {
  return `${byte < 0 ? "-" : ""}0x${Math.abs(byte).toString(16).padStart(2, "0")}`;
}

// node_modules/@msgpack/msgpack/dist.esm/CachedKeyDecoder.mjs
var DEFAULT_MAX_KEY_LENGTH = 16;
var DEFAULT_MAX_LENGTH_PER_KEY = 16;
var CachedKeyDecoder = class {
  hit = 0;
  miss = 0;
  caches;
  maxKeyLength;
  maxLengthPerKey;
  constructor(maxKeyLength = DEFAULT_MAX_KEY_LENGTH, maxLengthPerKey = DEFAULT_MAX_LENGTH_PER_KEY) {
    this.maxKeyLength = maxKeyLength;
    this.maxLengthPerKey = maxLengthPerKey;
    this.caches = [];
    for (let i = 0; i < this.maxKeyLength; i++) {
      this.caches.push([]);
    }
  }
  canBeCached(byteLength) {
    return byteLength > 0 && byteLength <= this.maxKeyLength;
  }
  find(bytes, inputOffset, byteLength) {
    const records = this.caches[byteLength - 1];
    FIND_CHUNK: for (const record of records) {
      const recordBytes = record.bytes;
      for (let j = 0; j < byteLength; j++) {
        if (recordBytes[j] !== bytes[inputOffset + j]) {
          continue FIND_CHUNK;
        }
      }
      return record.str;
    }
    return null;
  }
  store(bytes, value) {
    const records = this.caches[bytes.length - 1];
    const record = { bytes, str: value };
    if (records.length >= this.maxLengthPerKey) {
      records[Math.random() * records.length | 0] = record;
    } else {
      records.push(record);
    }
  }
  decode(bytes, inputOffset, byteLength) {
    const cachedValue = this.find(bytes, inputOffset, byteLength);
    if (cachedValue != null) {
      this.hit++;
      return cachedValue;
    }
    this.miss++;
    const str = utf8DecodeJs(bytes, inputOffset, byteLength);
    const slicedCopyOfBytes = Uint8Array.prototype.slice.call(bytes, inputOffset, inputOffset + byteLength);
    this.store(slicedCopyOfBytes, str);
    return str;
  }
};

// node_modules/@msgpack/msgpack/dist.esm/Decoder.mjs
var STATE_ARRAY = "array";
var STATE_MAP_KEY = "map_key";
var STATE_MAP_VALUE = "map_value";
var mapKeyConverter = (key) => {
  if (typeof key === "string" || typeof key === "number") {
    return key;
  }
  throw new DecodeError("The type of key must be string or number but " + typeof key);
};
var StackPool = class {
  stack = [];
  stackHeadPosition = -1;
  get length() {
    return this.stackHeadPosition + 1;
  }
  top() {
    return this.stack[this.stackHeadPosition];
  }
  pushArrayState(size) {
    const state = this.getUninitializedStateFromPool();
    state.type = STATE_ARRAY;
    state.position = 0;
    state.size = size;
    state.array = new Array(size);
  }
  pushMapState(size) {
    const state = this.getUninitializedStateFromPool();
    state.type = STATE_MAP_KEY;
    state.readCount = 0;
    state.size = size;
    state.map = {};
  }
  getUninitializedStateFromPool() {
    this.stackHeadPosition++;
    if (this.stackHeadPosition === this.stack.length) {
      const partialState = {
        type: void 0,
        size: 0,
        array: void 0,
        position: 0,
        readCount: 0,
        map: void 0,
        key: null
      };
      this.stack.push(partialState);
    }
    return this.stack[this.stackHeadPosition];
  }
  release(state) {
    const topStackState = this.stack[this.stackHeadPosition];
    if (topStackState !== state) {
      throw new Error("Invalid stack state. Released state is not on top of the stack.");
    }
    if (state.type === STATE_ARRAY) {
      const partialState = state;
      partialState.size = 0;
      partialState.array = void 0;
      partialState.position = 0;
      partialState.type = void 0;
    }
    if (state.type === STATE_MAP_KEY || state.type === STATE_MAP_VALUE) {
      const partialState = state;
      partialState.size = 0;
      partialState.map = void 0;
      partialState.readCount = 0;
      partialState.type = void 0;
    }
    this.stackHeadPosition--;
  }
  reset() {
    this.stack.length = 0;
    this.stackHeadPosition = -1;
  }
};
var HEAD_BYTE_REQUIRED = -1;
var EMPTY_VIEW = new DataView(new ArrayBuffer(0));
var EMPTY_BYTES = new Uint8Array(EMPTY_VIEW.buffer);
try {
  EMPTY_VIEW.getInt8(0);
} catch (e) {
  if (!(e instanceof RangeError)) {
    throw new Error("This module is not supported in the current JavaScript engine because DataView does not throw RangeError on out-of-bounds access");
  }
}
var MORE_DATA = new RangeError("Insufficient data");
var sharedCachedKeyDecoder = new CachedKeyDecoder();
var Decoder = class _Decoder {
  extensionCodec;
  context;
  useBigInt64;
  rawStrings;
  maxStrLength;
  maxBinLength;
  maxArrayLength;
  maxMapLength;
  maxExtLength;
  keyDecoder;
  mapKeyConverter;
  totalPos = 0;
  pos = 0;
  view = EMPTY_VIEW;
  bytes = EMPTY_BYTES;
  headByte = HEAD_BYTE_REQUIRED;
  stack = new StackPool();
  entered = false;
  constructor(options) {
    this.extensionCodec = options?.extensionCodec ?? ExtensionCodec.defaultCodec;
    this.context = options?.context;
    this.useBigInt64 = options?.useBigInt64 ?? false;
    this.rawStrings = options?.rawStrings ?? false;
    this.maxStrLength = options?.maxStrLength ?? UINT32_MAX;
    this.maxBinLength = options?.maxBinLength ?? UINT32_MAX;
    this.maxArrayLength = options?.maxArrayLength ?? UINT32_MAX;
    this.maxMapLength = options?.maxMapLength ?? UINT32_MAX;
    this.maxExtLength = options?.maxExtLength ?? UINT32_MAX;
    this.keyDecoder = options?.keyDecoder !== void 0 ? options.keyDecoder : sharedCachedKeyDecoder;
    this.mapKeyConverter = options?.mapKeyConverter ?? mapKeyConverter;
  }
  clone() {
    return new _Decoder({
      extensionCodec: this.extensionCodec,
      context: this.context,
      useBigInt64: this.useBigInt64,
      rawStrings: this.rawStrings,
      maxStrLength: this.maxStrLength,
      maxBinLength: this.maxBinLength,
      maxArrayLength: this.maxArrayLength,
      maxMapLength: this.maxMapLength,
      maxExtLength: this.maxExtLength,
      keyDecoder: this.keyDecoder
    });
  }
  reinitializeState() {
    this.totalPos = 0;
    this.headByte = HEAD_BYTE_REQUIRED;
    this.stack.reset();
  }
  setBuffer(buffer) {
    const bytes = ensureUint8Array(buffer);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.pos = 0;
  }
  appendBuffer(buffer) {
    if (this.headByte === HEAD_BYTE_REQUIRED && !this.hasRemaining(1)) {
      this.setBuffer(buffer);
    } else {
      const remainingData = this.bytes.subarray(this.pos);
      const newData = ensureUint8Array(buffer);
      const newBuffer = new Uint8Array(remainingData.length + newData.length);
      newBuffer.set(remainingData);
      newBuffer.set(newData, remainingData.length);
      this.setBuffer(newBuffer);
    }
  }
  hasRemaining(size) {
    return this.view.byteLength - this.pos >= size;
  }
  createExtraByteError(posToShow) {
    const { view, pos } = this;
    return new RangeError(`Extra ${view.byteLength - pos} of ${view.byteLength} byte(s) found at buffer[${posToShow}]`);
  }
  /**
   * @throws {@link DecodeError}
   * @throws {@link RangeError}
   */
  decode(buffer) {
    if (this.entered) {
      const instance = this.clone();
      return instance.decode(buffer);
    }
    try {
      this.entered = true;
      this.reinitializeState();
      this.setBuffer(buffer);
      const object = this.doDecodeSync();
      if (this.hasRemaining(1)) {
        throw this.createExtraByteError(this.pos);
      }
      return object;
    } finally {
      this.entered = false;
    }
  }
  *decodeMulti(buffer) {
    if (this.entered) {
      const instance = this.clone();
      yield* instance.decodeMulti(buffer);
      return;
    }
    try {
      this.entered = true;
      this.reinitializeState();
      this.setBuffer(buffer);
      while (this.hasRemaining(1)) {
        yield this.doDecodeSync();
      }
    } finally {
      this.entered = false;
    }
  }
  async decodeAsync(stream) {
    if (this.entered) {
      const instance = this.clone();
      return instance.decodeAsync(stream);
    }
    try {
      this.entered = true;
      let decoded = false;
      let object;
      for await (const buffer of stream) {
        if (decoded) {
          this.entered = false;
          throw this.createExtraByteError(this.totalPos);
        }
        this.appendBuffer(buffer);
        try {
          object = this.doDecodeSync();
          decoded = true;
        } catch (e) {
          if (!(e instanceof RangeError)) {
            throw e;
          }
        }
        this.totalPos += this.pos;
      }
      if (decoded) {
        if (this.hasRemaining(1)) {
          throw this.createExtraByteError(this.totalPos);
        }
        return object;
      }
      const { headByte, pos, totalPos } = this;
      throw new RangeError(`Insufficient data in parsing ${prettyByte(headByte)} at ${totalPos} (${pos} in the current buffer)`);
    } finally {
      this.entered = false;
    }
  }
  decodeArrayStream(stream) {
    return this.decodeMultiAsync(stream, true);
  }
  decodeStream(stream) {
    return this.decodeMultiAsync(stream, false);
  }
  async *decodeMultiAsync(stream, isArray) {
    if (this.entered) {
      const instance = this.clone();
      yield* instance.decodeMultiAsync(stream, isArray);
      return;
    }
    try {
      this.entered = true;
      let isArrayHeaderRequired = isArray;
      let arrayItemsLeft = -1;
      for await (const buffer of stream) {
        if (isArray && arrayItemsLeft === 0) {
          throw this.createExtraByteError(this.totalPos);
        }
        this.appendBuffer(buffer);
        if (isArrayHeaderRequired) {
          arrayItemsLeft = this.readArraySize();
          isArrayHeaderRequired = false;
          this.complete();
        }
        try {
          while (true) {
            yield this.doDecodeSync();
            if (--arrayItemsLeft === 0) {
              break;
            }
          }
        } catch (e) {
          if (!(e instanceof RangeError)) {
            throw e;
          }
        }
        this.totalPos += this.pos;
      }
    } finally {
      this.entered = false;
    }
  }
  doDecodeSync() {
    DECODE: while (true) {
      const headByte = this.readHeadByte();
      let object;
      if (headByte >= 224) {
        object = headByte - 256;
      } else if (headByte < 192) {
        if (headByte < 128) {
          object = headByte;
        } else if (headByte < 144) {
          const size = headByte - 128;
          if (size !== 0) {
            this.pushMapState(size);
            this.complete();
            continue DECODE;
          } else {
            object = {};
          }
        } else if (headByte < 160) {
          const size = headByte - 144;
          if (size !== 0) {
            this.pushArrayState(size);
            this.complete();
            continue DECODE;
          } else {
            object = [];
          }
        } else {
          const byteLength = headByte - 160;
          object = this.decodeString(byteLength, 0);
        }
      } else if (headByte === 192) {
        object = null;
      } else if (headByte === 194) {
        object = false;
      } else if (headByte === 195) {
        object = true;
      } else if (headByte === 202) {
        object = this.readF32();
      } else if (headByte === 203) {
        object = this.readF64();
      } else if (headByte === 204) {
        object = this.readU8();
      } else if (headByte === 205) {
        object = this.readU16();
      } else if (headByte === 206) {
        object = this.readU32();
      } else if (headByte === 207) {
        if (this.useBigInt64) {
          object = this.readU64AsBigInt();
        } else {
          object = this.readU64();
        }
      } else if (headByte === 208) {
        object = this.readI8();
      } else if (headByte === 209) {
        object = this.readI16();
      } else if (headByte === 210) {
        object = this.readI32();
      } else if (headByte === 211) {
        if (this.useBigInt64) {
          object = this.readI64AsBigInt();
        } else {
          object = this.readI64();
        }
      } else if (headByte === 217) {
        const byteLength = this.lookU8();
        object = this.decodeString(byteLength, 1);
      } else if (headByte === 218) {
        const byteLength = this.lookU16();
        object = this.decodeString(byteLength, 2);
      } else if (headByte === 219) {
        const byteLength = this.lookU32();
        object = this.decodeString(byteLength, 4);
      } else if (headByte === 220) {
        const size = this.readU16();
        if (size !== 0) {
          this.pushArrayState(size);
          this.complete();
          continue DECODE;
        } else {
          object = [];
        }
      } else if (headByte === 221) {
        const size = this.readU32();
        if (size !== 0) {
          this.pushArrayState(size);
          this.complete();
          continue DECODE;
        } else {
          object = [];
        }
      } else if (headByte === 222) {
        const size = this.readU16();
        if (size !== 0) {
          this.pushMapState(size);
          this.complete();
          continue DECODE;
        } else {
          object = {};
        }
      } else if (headByte === 223) {
        const size = this.readU32();
        if (size !== 0) {
          this.pushMapState(size);
          this.complete();
          continue DECODE;
        } else {
          object = {};
        }
      } else if (headByte === 196) {
        const size = this.lookU8();
        object = this.decodeBinary(size, 1);
      } else if (headByte === 197) {
        const size = this.lookU16();
        object = this.decodeBinary(size, 2);
      } else if (headByte === 198) {
        const size = this.lookU32();
        object = this.decodeBinary(size, 4);
      } else if (headByte === 212) {
        object = this.decodeExtension(1, 0);
      } else if (headByte === 213) {
        object = this.decodeExtension(2, 0);
      } else if (headByte === 214) {
        object = this.decodeExtension(4, 0);
      } else if (headByte === 215) {
        object = this.decodeExtension(8, 0);
      } else if (headByte === 216) {
        object = this.decodeExtension(16, 0);
      } else if (headByte === 199) {
        const size = this.lookU8();
        object = this.decodeExtension(size, 1);
      } else if (headByte === 200) {
        const size = this.lookU16();
        object = this.decodeExtension(size, 2);
      } else if (headByte === 201) {
        const size = this.lookU32();
        object = this.decodeExtension(size, 4);
      } else {
        throw new DecodeError(`Unrecognized type byte: ${prettyByte(headByte)}`);
      }
      this.complete();
      const stack = this.stack;
      while (stack.length > 0) {
        const state = stack.top();
        if (state.type === STATE_ARRAY) {
          state.array[state.position] = object;
          state.position++;
          if (state.position === state.size) {
            object = state.array;
            stack.release(state);
          } else {
            continue DECODE;
          }
        } else if (state.type === STATE_MAP_KEY) {
          if (object === "__proto__") {
            throw new DecodeError("The key __proto__ is not allowed");
          }
          state.key = this.mapKeyConverter(object);
          state.type = STATE_MAP_VALUE;
          continue DECODE;
        } else {
          state.map[state.key] = object;
          state.readCount++;
          if (state.readCount === state.size) {
            object = state.map;
            stack.release(state);
          } else {
            state.key = null;
            state.type = STATE_MAP_KEY;
            continue DECODE;
          }
        }
      }
      return object;
    }
  }
  readHeadByte() {
    if (this.headByte === HEAD_BYTE_REQUIRED) {
      this.headByte = this.readU8();
    }
    return this.headByte;
  }
  complete() {
    this.headByte = HEAD_BYTE_REQUIRED;
  }
  readArraySize() {
    const headByte = this.readHeadByte();
    switch (headByte) {
      case 220:
        return this.readU16();
      case 221:
        return this.readU32();
      default: {
        if (headByte < 160) {
          return headByte - 144;
        } else {
          throw new DecodeError(`Unrecognized array type byte: ${prettyByte(headByte)}`);
        }
      }
    }
  }
  pushMapState(size) {
    if (size > this.maxMapLength) {
      throw new DecodeError(`Max length exceeded: map length (${size}) > maxMapLengthLength (${this.maxMapLength})`);
    }
    this.stack.pushMapState(size);
  }
  pushArrayState(size) {
    if (size > this.maxArrayLength) {
      throw new DecodeError(`Max length exceeded: array length (${size}) > maxArrayLength (${this.maxArrayLength})`);
    }
    this.stack.pushArrayState(size);
  }
  decodeString(byteLength, headerOffset) {
    if (!this.rawStrings || this.stateIsMapKey()) {
      return this.decodeUtf8String(byteLength, headerOffset);
    }
    return this.decodeBinary(byteLength, headerOffset);
  }
  /**
   * @throws {@link RangeError}
   */
  decodeUtf8String(byteLength, headerOffset) {
    if (byteLength > this.maxStrLength) {
      throw new DecodeError(`Max length exceeded: UTF-8 byte length (${byteLength}) > maxStrLength (${this.maxStrLength})`);
    }
    if (this.bytes.byteLength < this.pos + headerOffset + byteLength) {
      throw MORE_DATA;
    }
    const offset = this.pos + headerOffset;
    let object;
    if (this.stateIsMapKey() && this.keyDecoder?.canBeCached(byteLength)) {
      object = this.keyDecoder.decode(this.bytes, offset, byteLength);
    } else {
      object = utf8Decode(this.bytes, offset, byteLength);
    }
    this.pos += headerOffset + byteLength;
    return object;
  }
  stateIsMapKey() {
    if (this.stack.length > 0) {
      const state = this.stack.top();
      return state.type === STATE_MAP_KEY;
    }
    return false;
  }
  /**
   * @throws {@link RangeError}
   */
  decodeBinary(byteLength, headOffset) {
    if (byteLength > this.maxBinLength) {
      throw new DecodeError(`Max length exceeded: bin length (${byteLength}) > maxBinLength (${this.maxBinLength})`);
    }
    if (!this.hasRemaining(byteLength + headOffset)) {
      throw MORE_DATA;
    }
    const offset = this.pos + headOffset;
    const object = this.bytes.subarray(offset, offset + byteLength);
    this.pos += headOffset + byteLength;
    return object;
  }
  decodeExtension(size, headOffset) {
    if (size > this.maxExtLength) {
      throw new DecodeError(`Max length exceeded: ext length (${size}) > maxExtLength (${this.maxExtLength})`);
    }
    const extType = this.view.getInt8(this.pos + headOffset);
    const data = this.decodeBinary(
      size,
      headOffset + 1
      /* extType */
    );
    return this.extensionCodec.decode(data, extType, this.context);
  }
  lookU8() {
    return this.view.getUint8(this.pos);
  }
  lookU16() {
    return this.view.getUint16(this.pos);
  }
  lookU32() {
    return this.view.getUint32(this.pos);
  }
  readU8() {
    const value = this.view.getUint8(this.pos);
    this.pos++;
    return value;
  }
  readI8() {
    const value = this.view.getInt8(this.pos);
    this.pos++;
    return value;
  }
  readU16() {
    const value = this.view.getUint16(this.pos);
    this.pos += 2;
    return value;
  }
  readI16() {
    const value = this.view.getInt16(this.pos);
    this.pos += 2;
    return value;
  }
  readU32() {
    const value = this.view.getUint32(this.pos);
    this.pos += 4;
    return value;
  }
  readI32() {
    const value = this.view.getInt32(this.pos);
    this.pos += 4;
    return value;
  }
  readU64() {
    const value = getUint64(this.view, this.pos);
    this.pos += 8;
    return value;
  }
  readI64() {
    const value = getInt64(this.view, this.pos);
    this.pos += 8;
    return value;
  }
  readU64AsBigInt() {
    const value = this.view.getBigUint64(this.pos);
    this.pos += 8;
    return value;
  }
  readI64AsBigInt() {
    const value = this.view.getBigInt64(this.pos);
    this.pos += 8;
    return value;
  }
  readF32() {
    const value = this.view.getFloat32(this.pos);
    this.pos += 4;
    return value;
  }
  readF64() {
    const value = this.view.getFloat64(this.pos);
    this.pos += 8;
    return value;
  }
};

// src/net/wire.ts
var PROTOCOL_VERSION = 1;
var STAMPS = 2 ** 32;
var PREFIX_BYTES = 4;
var CLIENT_FRAME_BYTES_MAX = 4096;
var SERVER_FRAME_BYTES_MAX = 4 << 20;
var DEPTH_MAX = 65;
var Tag = {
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
  Props: 77
};
var utf8 = new TextDecoder();
var plainValuesOnly = {
  decode: () => null,
  tryToEncode(value) {
    if (value instanceof Date || value instanceof Map || value instanceof Set) {
      throw new TypeError(`a ${value.constructor.name} cannot be sent; send a plain value, array or object`);
    }
    return null;
  }
};
var encoder = new Encoder({ extensionCodec: plainValuesOnly, maxDepth: DEPTH_MAX });
var decoder = new Decoder({
  extensionCodec: plainValuesOnly,
  mapKeyConverter: String,
  keyDecoder: {
    canBeCached: (size) => size === "__proto__".length,
    decode: (bytes, at, size) => utf8.decode(bytes.subarray(at, at + size)).replace("__proto__", "_proto_")
  }
});
function decodeMsgpack(bytes) {
  return decoder.decode(bytes);
}
function stampsApart(later, earlier) {
  return later - earlier | 0;
}
function viewOf(bytes) {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
function frameOf(message) {
  const body = encoder.encodeSharedRef(message);
  if (body.length > CLIENT_FRAME_BYTES_MAX) {
    throw new RangeError(`a message of ${body.length} bytes is over the limit of ${CLIENT_FRAME_BYTES_MAX}`);
  }
  const frame = new Uint8Array(PREFIX_BYTES + body.length);
  viewOf(frame).setUint32(0, body.length, true);
  frame.set(body, PREFIX_BYTES);
  return frame;
}
var FrameSplitter = class {
  #unread = new Uint8Array();
  *feed(data) {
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
      yield message;
    }
  }
};

// src/actors.ts
var ID_BITS = 20;
var HEAD_BYTES = 3;
var HAS_GOAL = 1;
var WALKS = 2;
var DEGREES_PER_UNIT = 360 / 65536;
var BODY_AGE_MS = 20;
var BODY_RECKONED_MS = 1500;
var GRAVITY_CM_S2 = 980;
var RECORDS = ["move", "stand", "leave", "status", "enter", "fight", "body", "onward"];
var KINDS = ["player", "monster", "npc", "stone", "door"];
var signed = (value, bits) => value << 32 - bits >> 32 - bits;
var utf82 = new TextDecoder();
var Seen = class {
  constructor(id, scene) {
    this.id = id;
    this.scene = scene;
  }
  id;
  scene;
  name = "";
  kind = "monster";
  race = 0;
  radiusCm = 0;
  speedCmS = 0;
  walking = false;
  gates = [];
  props = /* @__PURE__ */ new Map();
  /** The func and arg of its latest attack or skill. */
  fight = [0, 0];
  /** Where it was at `timeMs` on the server's clock. */
  point = [0, 0, 0];
  timeMs = 0;
  goal;
  headingDegrees = 0;
  /** Set for an actor of the platformer model. */
  #body;
  #easing = new Easing();
  get pose() {
    const pose = this.#easing.shown(this.poseAt(this.scene.serverMs), this.scene.localMs);
    const ground = this.scene.terrain.height(pose.x, pose.y);
    return this.#body || ground === void 0 ? pose : { ...pose, z: ground };
  }
  get moving() {
    const [now, soon] = [this.poseAt(this.scene.serverMs), this.poseAt(this.scene.serverMs + 1)];
    return now.x !== soon.x || now.y !== soon.y;
  }
  /** Where it is at a later time, if nothing has changed since. */
  poseAt(serverMs) {
    const [[x, y, z], { headingDegrees }] = [this.point, this];
    const passedMs = stampsApart(Math.floor(serverMs), this.timeMs) + serverMs % 1;
    if (this.#body) {
      const { velocity, airborne, ageMs } = this.#body;
      const seconds = Math.max(0, Math.min(passedMs + ageMs, BODY_RECKONED_MS)) / 1e3;
      const rise = velocity[2] - (airborne ? GRAVITY_CM_S2 * seconds / 2 : 0);
      return { x: x + velocity[0] * seconds, y: y + velocity[1] * seconds, z: z + rise * seconds, headingDegrees };
    }
    const [dx, dy] = this.goal && !this.gates.length ? minus(this.goal, [x, y]) : [0, 0];
    const part = Math.min(1, this.speedCmS * Math.max(0, passedMs) / 1e3 / (Math.hypot(dx, dy) || 1));
    return { x: x + dx * part, y: y + dy * part, z, headingDegrees };
  }
  /** Take in a record, and give where the next one starts. `fresh` is for an actor that has not been drawn yet. */
  read(kind, view, at, timeMs, fresh) {
    if (kind === "fight") {
      this.fight = [view.getUint8(at), view.getUint8(at + 1)];
      return at + 2;
    }
    const shown = fresh ? void 0 : this.pose;
    const size = this.#readMotion(kind, view, at);
    this.timeMs = timeMs;
    this.#easing.absorb(shown, this.poseAt(this.scene.serverMs), this.scene.localMs);
    return at + size;
  }
  #readMotion(kind, view, at) {
    if (kind === "status") return this.#readStatus(view, at);
    if (kind === "enter") return this.#readEnter(view, at);
    if (kind === "body") return this.#readBody(view, at);
    this.#readPoint(view, at, (held, low) => held & ~65535 | low);
    const [x, y] = this.point;
    if (kind === "stand") {
      this.goal = void 0;
      this.headingDegrees = view.getUint16(at + 6, true) * DEGREES_PER_UNIT;
      return 8;
    }
    if (kind === "move") {
      const offsets = view.getUint16(at + 6, true) | view.getUint8(at + 8) << 16;
      this.goal = [x + signed(offsets, 12), y + signed(offsets >> 12, 12)];
    }
    if (this.goal && !same(this.goal, [x, y])) this.headingDegrees = headingOf(minus(this.goal, [x, y]));
    return kind === "move" ? 9 : 6;
  }
  #readPoint(view, at, merge) {
    const part = (axis) => merge(this.point[axis], view.getUint16(at + 2 * axis, true));
    this.point = [part(0), part(1), part(2)];
  }
  #readStatus(view, at) {
    const [word, flags] = [(index) => view.getInt32(at + 4 * index, true), view.getUint8(at + 30)];
    this.point = [word(0), word(1), word(2)];
    this.goal = flags & HAS_GOAL ? [word(3), word(4)] : void 0;
    this.headingDegrees = view.getUint16(at + 20, true) * DEGREES_PER_UNIT;
    this.speedCmS = view.getUint32(at + 22, true) / SUB;
    this.gates = gatesIn(view.getUint16(at + 28, true));
    this.walking = (flags & WALKS) !== 0;
    this.#body = void 0;
    return 31;
  }
  #readEnter(view, start) {
    const at = start + this.#readStatus(view, start);
    const nameBytes = view.getUint8(at + 7);
    if (at + 8 + nameBytes > view.byteLength) throw new Error("an actor's name is cut short");
    this.kind = KINDS[view.getUint8(at)] ?? "npc";
    this.race = view.getInt32(at + 1, true);
    this.radiusCm = view.getUint16(at + 5, true);
    this.name = utf82.decode(new Uint8Array(view.buffer, view.byteOffset + at + 8, nameBytes));
    return at + 8 + nameBytes - start;
  }
  #readBody(view, at) {
    const [speed, flags] = [(axis) => view.getInt16(at + 6 + 2 * axis, true), view.getUint8(at + 13)];
    this.#readPoint(view, at, (held, low) => held + signed(low - held, 16));
    this.headingDegrees = view.getUint8(at + 12) * 256 * DEGREES_PER_UNIT;
    const velocity = [speed(0), speed(1), speed(2)];
    this.#body = { velocity, airborne: (flags & 3) === 0, ageMs: (flags >> 2) * BODY_AGE_MS };
    return 14;
  }
};
function* applyRecords(known, scene, [timeMs, records]) {
  const [view, entered] = [viewOf(records), /* @__PURE__ */ new Set()];
  for (let at = 0; at < records.length; ) {
    const head = view.getUint16(at, true) | view.getUint8(at + 2) << 16;
    const [id, kind] = [head % 2 ** ID_BITS, RECORDS[head >> ID_BITS]];
    let actor = known.get(id);
    at += HEAD_BYTES;
    if (!kind || !actor && kind !== "enter") throw new Error(`a record of kind ${head >> ID_BITS} for actor ${id}`);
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

// src/events.ts
var Disconnected = class extends Error {
  constructor(reason, detail = "") {
    super(detail ? `${reason}: ${detail}` : reason);
    this.reason = reason;
    this.detail = detail;
  }
  reason;
  detail;
  name = "Disconnected";
};
var Emitter = class {
  #listeners = /* @__PURE__ */ new Map();
  #waiting = [];
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? /* @__PURE__ */ new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => listeners.delete(listener);
  }
  emit(name, ...values) {
    this.#waiting.push([name, values]);
  }
  /** A listener's exception is thrown again on its own, so it is seen and disturbs nothing here. */
  flush() {
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      for (const listener of [...this.#listeners.get(next[0]) ?? []]) {
        try {
          Reflect.apply(listener, void 0, next[1]);
        } catch (error) {
          queueMicrotask(() => {
            throw error;
          });
        }
      }
    }
  }
};

// src/net/link.ts
var dialWebSocket = (url, on) => {
  const socket = new WebSocket(url);
  let detail = `${url.origin} cannot be reached, or does not let this page in`;
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    detail = "the connection was lost";
    on.open();
  };
  socket.onmessage = (event) => on.data(new Uint8Array(event.data));
  socket.onclose = () => on.close(detail);
  return { send: (frame) => socket.send(frame), close: () => socket.close() };
};

// src/net/route.ts
var REDIRECT_MS_MAX = 3e4;
var RETRY_MS = 500;
var PROMPT_REDIRECTS_MAX = 4;
var NODES_MAX = 64;
var RETRIED_REASONS = ["closed", "timeout", "shutdown", "unavailable", "busy"];
var Route = class {
  /** Of the present connection, or of the next. */
  url;
  /** The token that a redirect gave, until it has been used. */
  ticket = "";
  #nodes;
  #reconnectMs;
  #redirect;
  #redirects = 0;
  #sinceMs;
  /** Nodes yet to be tried, while no zone has ever been joined. */
  #untried;
  constructor(url, others, reconnectS) {
    this.url = new URL(url);
    this.#nodes = [...new Set([url, ...others].map((node) => new URL(node).href))];
    this.#untried = this.#nodes.length - 1;
    this.#reconnectMs = reconnectS * 1e3;
  }
  joined() {
    this.ticket = "";
    this.#redirects = 0;
    this.#sinceMs = this.#untried = void 0;
  }
  redirected(redirect) {
    this.#redirect = redirect;
    this.#redirects++;
    this.ticket = redirect[3] || this.ticket;
  }
  /** Choose the next `url`, and give the wait before trying it; or nothing if the session is over. */
  next(reason, nowMs) {
    const redirect = this.#redirect;
    this.#redirect = void 0;
    this.#sinceMs ??= nowMs;
    if (!this.#mayTry(nowMs - this.#sinceMs)) return void 0;
    const delayMs = RETRY_MS * (0.5 + Math.random());
    if (redirect) {
      if (!this.#follow(redirect)) return void 0;
      return this.#redirects > PROMPT_REDIRECTS_MAX ? delayMs : 0;
    }
    if (reason === "unauthorized" && this.ticket) this.ticket = "";
    else if (!RETRIED_REASONS.includes(reason)) return void 0;
    this.url = new URL(this.#nodes[(this.#nodes.indexOf(this.url.href) + 1) % this.#nodes.length] ?? this.url);
    return delayMs;
  }
  #mayTry(lostMs) {
    if (this.#redirects) return lostMs < Math.max(this.#reconnectMs, REDIRECT_MS_MAX);
    return this.#untried === void 0 ? lostMs < this.#reconnectMs : this.#untried-- > 0;
  }
  /** The scheme stays, so a redirect never drops TLS. */
  #follow([host, tcpPort, , , ports]) {
    const { protocol, pathname } = this.url;
    const port = protocol.startsWith("ws") ? ports?.websocket : tcpPort;
    try {
      this.url = new URL(`${protocol}//${host.includes(":") ? `[${host}]` : host}:${port}${pathname}`);
    } catch {
      return false;
    }
    if (!this.#nodes.includes(this.url.href) && this.#nodes.length < NODES_MAX) this.#nodes.push(this.url.href);
    return true;
  }
};

// src/terrain/chunk.ts
var CHUNK_CM = 25600;
var TILE_CM = 200;
var TILES = CHUNK_CM / TILE_CM;
var VERTICES = TILES + 1;
var MAGIC = 1414742856;
var HEADER_BYTES = 32;
var SUB2 = 256;
var NO_WATER = 255;
var BLOCKS = 1;
var WET = 2;
var SAFE = 4;
var BUCKET_CM = 800;
var BUCKETS = CHUNK_CM / BUCKET_CM;
var SHAPE_KINDS = ["rectangle", "sphere", "cylinder", "box"];
var chunkKey = (column, row) => `${column}/${row}`;
var chunkKeyAt = (x, y) => chunkKey(Math.floor(x / CHUNK_CM), Math.floor(y / CHUNK_CM));
function groups(values, size) {
  if (values.length % size) throw new Error("a chunk has a record that is cut short");
  const all = Array.from(values);
  return Array.from({ length: all.length / size }, (_, at) => all.slice(at * size, (at + 1) * size));
}
var pointsOf = (words) => groups(
  Array.from(words, (word) => word / SUB2),
  3
);
function shapeOf([code = 0, ...words]) {
  const [kind, [centre, ...halfAxes]] = [SHAPE_KINDS[code], pointsOf(words)];
  if (!kind) throw new Error(`a chunk has a shape of kind ${code}`);
  return { kind, centre, halfAxes };
}
function barriersOf(words) {
  const barriers = [];
  for (let at = 0; at < words.length; ) {
    const end = at + 1 + 2 * (words[at] ?? 0);
    if (end < at + 5 || end > words.length) throw new Error("a chunk has a malformed barrier");
    barriers.push(groups(words.subarray(at + 1, end), 2));
    at = end;
  }
  return barriers;
}
function heightOnFloor([a, b, c], x, y) {
  const area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  const towardB = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / area;
  const towardC = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / area;
  const inside = towardB >= 0 && towardC >= 0 && towardB + towardC <= 1 + 1e-12;
  return inside ? a[2] + towardB * (b[2] - a[2]) + towardC * (c[2] - a[2]) : -Infinity;
}
var Buckets = class {
  #held = /* @__PURE__ */ new Map();
  #origin;
  constructor(origin, outlines) {
    this.#origin = origin;
    for (const outline of outlines) {
      for (const bucket of this.#under(outline)) {
        const held = this.#held.get(bucket) ?? [];
        held.push(outline);
        this.#held.set(bucket, held);
      }
    }
  }
  /** An outline may be listed more than once. */
  near(...points) {
    return this.#under(points).flatMap((bucket) => this.#held.get(bucket) ?? []);
  }
  #under(points) {
    const span = (axis) => {
      const places = points.map((point) => Math.floor((point[axis] - this.#origin[axis]) / BUCKET_CM));
      return [Math.max(0, Math.min(...places)), Math.min(BUCKETS - 1, Math.max(...places))];
    };
    const [[left, right], [top, bottom], buckets] = [span(0), span(1), []];
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) buckets.push(row * BUCKETS + column);
    }
    return buckets;
  }
};
var Chunk = class {
  column;
  row;
  /** Its least x and y. */
  left;
  top;
  /** The side of an attribute's cell, and how many make a side of the chunk. */
  cellCm;
  cells;
  /** 129 by 129, in centimetres. */
  heights;
  /** The water's height over each of 128 by 128 tiles, or NaN. It may lie under the ground. */
  water;
  /** A byte for each cell. */
  attributes;
  /** Decks and stairs. An object that reaches into several chunks is in each of them. */
  floors;
  shapes;
  /** What the shapes come to for a walker: two corners make a wall, and more a convex solid. */
  barriers;
  #floors;
  #barriers;
  /** Throws if the bytes are not a whole, uncompressed chunk. */
  constructor(buffer) {
    const header = viewOf(new Uint8Array(buffer));
    if (buffer.byteLength < HEADER_BYTES || header.getUint32(0) !== MAGIC || header.getUint16(4, true) !== 1) {
      throw new Error("a chunk is not of version 1");
    }
    this.column = header.getUint16(6, true);
    this.row = header.getUint16(8, true);
    this.cellCm = header.getUint16(10, true);
    if (this.cellCm !== 100 && this.cellCm !== 50) throw new Error(`a chunk has cells of ${this.cellCm} cm`);
    this.left = this.column * CHUNK_CM;
    this.top = this.row * CHUNK_CM;
    this.cells = CHUNK_CM / this.cellCm;
    const cmPerRaw = header.getUint32(12, true) / 2 ** 24;
    let at = HEADER_BYTES;
    const take = (size) => {
      at += size;
      if (at > buffer.byteLength) throw new Error("a chunk is cut short");
      return buffer.slice(at - size, at);
    };
    const section = (countAt) => new Int32Array(take(4 * header.getUint32(countAt, true)));
    const levels = section(16);
    this.floors = groups(pointsOf(section(20)), 3);
    this.shapes = groups(section(24), 13).map(shapeOf);
    this.barriers = barriersOf(section(28));
    this.heights = new Float32Array(new Uint16Array(take(2 * VERTICES ** 2))).map((raw) => raw * cmPerRaw);
    this.attributes = new Uint8Array(take(this.cells ** 2));
    const levelOf = (layer) => layer === NO_WATER ? NaN : (levels[layer] ?? 0) * cmPerRaw;
    this.water = new Float32Array(new Uint8Array(take(TILES ** 2))).map(levelOf);
    this.#floors = new Buckets([this.left, this.top], this.floors);
    this.#barriers = new Buckets([this.left, this.top], this.barriers);
  }
  attribute(x, y) {
    return this.attributes[this.#cell(x, y, this.cellCm)] ?? BLOCKS;
  }
  /** Whether the point's cell is blocked. Barriers are not considered. */
  blocked(x, y) {
    const attribute = this.attribute(x, y);
    return (attribute & BLOCKS) !== 0 || this.cellCm === 50 && (attribute & 192) === 128;
  }
  /** Whether the point's cell is marked as a safe zone. */
  safe(x, y) {
    return (this.attribute(x, y) & SAFE) !== 0;
  }
  /** Without floors. */
  terrainHeight(x, y) {
    const across = (x - this.left) / TILE_CM;
    const down = (y - this.top) / TILE_CM;
    const column = Math.min(Math.floor(across), TILES - 1);
    const row = Math.min(Math.floor(down), TILES - 1);
    const fx = across - column;
    const fy = down - row;
    const at = row * VERTICES + column;
    const near = this.heights[at] ?? 0;
    const far = this.heights[at + VERTICES + 1] ?? 0;
    const side = this.heights[fx <= fy ? at + VERTICES : at + 1] ?? 0;
    return near + Math.max(fx, fy) * (side - near) + Math.min(fx, fy) * (far - side);
  }
  /** Where a walker stands: on the highest of the terrain and the floors. */
  height(x, y) {
    const higher = (top, floor) => Math.max(top, heightOnFloor(floor, x, y));
    return this.#floors.near([x, y]).reduce(higher, this.terrainHeight(x, y));
  }
  /** The water's height, if the point has a layer of it. */
  waterHeight(x, y) {
    const level = this.water[this.#cell(x, y, TILE_CM)];
    return Number.isNaN(level) ? void 0 : level;
  }
  /** Over the terrain, and 0 where it is dry. A server's grid marks water but has no levels, so there it is 1. */
  waterDepth(x, y) {
    const level = this.waterHeight(x, y);
    if (level === void 0) return this.cellCm === 50 && this.attribute(x, y) & WET ? 1 : 0;
    return Math.max(0, level - this.terrainHeight(x, y));
  }
  /** At least those barriers that reach into the box between two points. */
  barriersNear(from, to) {
    return this.#barriers.near(from, to);
  }
  #cell(x, y, sideCm) {
    return Math.floor((y - this.top) / sideCm) * (CHUNK_CM / sideCm) + Math.floor((x - this.left) / sideCm);
  }
};

// src/movement/hits.ts
function sideOfEdge(a, b, [x, y]) {
  return (b[0] - a[0]) * (2 * (y - a[1]) + 1) - (b[1] - a[1]) * (2 * (x - a[0]) + 1);
}
function edgesOf(corners) {
  return corners.map((end, at) => [corners.at(at - 1) ?? end, end]);
}
function spread(corners, [x0, y0], [x1, y1]) {
  const sides = corners.map(([x, y]) => (x1 - x0) * (2 * (y - y0) - 1) - (y1 - y0) * (2 * (x - x0) - 1));
  return [Math.min(...sides), Math.max(...sides)];
}
function contains(corners, point) {
  return edgesOf(corners).every(([a, b]) => sideOfEdge(a, b, point) > 0);
}
function wallHit(a, b, from, to) {
  const [before, after] = [sideOfEdge(a, b, from), sideOfEdge(a, b, to)];
  if (before > 0 === after > 0) return void 0;
  const [least, most] = spread([a, b], from, to);
  if (least > 0 || most < 0) return void 0;
  const facing = before > 0 ? 1 : -1;
  const fraction = Math.min(Math.floor(Math.abs(before * UNIT / (after - before))), UNIT - 1);
  return { fraction, normal: [facing * (a[1] - b[1]), facing * (b[0] - a[0])] };
}
function solidHit(corners, from, to) {
  let entry;
  for (const [a, b] of edgesOf(corners)) {
    const before = sideOfEdge(a, b, from);
    if (before > 0) continue;
    const after = sideOfEdge(a, b, to);
    if (after <= 0) return void 0;
    const fraction = Math.floor(-before * UNIT / (after - before));
    if (!entry || fraction > entry.fraction) entry = { fraction, normal: [b[1] - a[1], a[0] - b[0]] };
  }
  const [least, most] = spread(corners, from, to);
  return least >= 0 || most <= 0 ? void 0 : entry;
}
function barrierHit(corners, from, to) {
  const [a, b, third] = corners;
  return a && b && !third ? wallHit(a, b, from, to) : solidHit(corners, from, to);
}
function discHit({ centre, radiusCm }, from, to) {
  const [offset, way, beyond] = [minus(centre, from), minus(to, from), minus(centre, to)];
  const [squared, along2, waySquared] = [radiusCm ** 2, dot(offset, way), dot(way, way)];
  if (dot(offset, offset) < squared || along2 <= 0) return void 0;
  const chordSquared = squared * waySquared - (offset[0] * way[1] - offset[1] * way[0]) ** 2;
  const endsInside = dot(beyond, beyond) < squared;
  if (!endsInside && (along2 >= waySquared || chordSquared <= 0)) return void 0;
  const entry = along2 - Math.floor(Math.sqrt(Math.max(chordSquared, 0))) - 1;
  const fraction = Math.max(0, Math.min(Math.floor(entry * UNIT / waySquared), UNIT - 1));
  return { fraction, normal: minus(plus(from, scaled(way, fraction, UNIT)), centre) };
}

// src/movement/obstacles.ts
var EDGE_NORMAL_SIZE = UNIT * 1024;
var DISC_NORMAL_TIMES = 64;
var sooner = (best, next) => next && (!best || next.fraction < best.fraction) ? next : best;
function withUnitNormal({ fraction, normal }, times, over) {
  const fine = scaled(normal, times, over || 1);
  return { fraction, normal: scaled(fine, UNIT, length(fine) || 1) };
}
var Obstacles = class {
  constructor(terrain) {
    this.terrain = terrain;
  }
  terrain;
  discs = [];
  /** The first thing met on a way, with a normal of length `UNIT`; nothing if the way is clear. */
  firstHit(from, to) {
    const ground = sooner(this.#cellHit(from, to), this.#barrierHit(from, to));
    const first = this.discs.reduce((best, disc) => sooner(best, discHit(disc, from, to)), ground);
    if (!first) return void 0;
    if (first !== ground) return withUnitNormal(first, DISC_NORMAL_TIMES, 1);
    return withUnitNormal(first, EDGE_NORMAL_SIZE, Math.max(...first.normal.map(Math.abs)));
  }
  #barrierHit(from, to) {
    const end = (pick, axis) => Math.floor(pick(from[axis], to[axis]) / CHUNK_CM);
    let best;
    for (let row = end(Math.min, 1); row <= end(Math.max, 1); row++) {
      for (let column = end(Math.min, 0); column <= end(Math.max, 0); column++) {
        for (const corners of this.terrain.chunks.get(chunkKey(column, row))?.barriersNear(from, to) ?? []) {
          best = sooner(best, barrierHit(corners, from, to));
        }
      }
    }
    return best;
  }
  #blocked(x, y) {
    return this.terrain.chunkAt(x, y)?.blocked(x, y) ?? true;
  }
  /** Visit the way's cells in order. Reaches and spans are in half centimetres. */
  #cellHit(from, to) {
    const chunk = this.terrain.chunkAt(...from);
    if (!chunk || chunk.blocked(...from)) return { fraction: 0, normal: minus(from, to) };
    const [{ cellCm }, [dx, dy]] = [chunk, minus(to, from)];
    const toBorder = (start, change) => change > 0 ? 2 * (cellCm - start % cellCm) - 1 : 2 * (start % cellCm) + 1;
    const [spanX, spanY] = [2 * Math.abs(dx), 2 * Math.abs(dy)];
    let [x, y] = from;
    let [reachX, reachY] = [toBorder(x, dx), toBorder(y, dy)];
    while (reachX <= spanX || reachY <= spanY) {
      const xSoonerBy = reachY * spanX - reachX * spanY;
      const stepX = xSoonerBy >= 0 ? Math.sign(dx) * cellCm : 0;
      const stepY = xSoonerBy <= 0 ? Math.sign(dy) * cellCm : 0;
      const normal = this.#stepRefused(x, y, stepX, stepY);
      if (normal) return { fraction: Math.floor(stepX ? reachX * UNIT / spanX : reachY * UNIT / spanY), normal };
      [x, reachX] = [x + stepX, reachX + 2 * Math.abs(stepX)];
      [y, reachY] = [y + stepY, reachY + 2 * Math.abs(stepY)];
    }
    return void 0;
  }
  /** The normal of what stops a step to a neighbouring cell. Two cells that touch at a corner leave no gap. */
  #stepRefused(x, y, stepX, stepY) {
    const target = this.#blocked(x + stepX, y + stepY);
    if (!stepX || !stepY) return target ? [-stepX, -stepY] : void 0;
    const [besideX, besideY] = [this.#blocked(x + stepX, y), this.#blocked(x, y + stepY)];
    if (!target && !(besideX && besideY)) return void 0;
    if (besideX === besideY) return [-stepX, -stepY];
    return besideX ? [-stepX, 0] : [0, -stepY];
  }
};

// src/movement/body.ts
var SLIDES_MAX = 2;
var BACK_OFFS_SUB = [0.5, 2, 8, 32].map((cm) => cm * SUB);
var STAND_OFF_SUB = 1.5 * SUB;
var SLOWEST_SLIDE = 8;
var LIP_CM = 6;
var PAST_LIP_CM = 8;
var BACK_FROM_LIP_CM = 2;
var OPEN_CM = 40;
var NOTHING = [0, 0];
var resized = (vector, sizeCm) => scaled(vector, sizeCm * SUB, length(vector) || 1);
function alongWall(leg, normal) {
  const lean = normal[0] && normal[1] ? STAND_OFF_SUB : 0;
  const into = scale(leg[0], normal[0], UNIT) + scale(leg[1], normal[1], UNIT) - lean;
  const slide = minus(leg, scaled(normal, into, UNIT));
  return length(slide) > length(leg) ? scaled(slide, length(leg), length(slide)) : slide;
}
var Body = class {
  constructor(obstacles) {
    this.obstacles = obstacles;
  }
  obstacles;
  pointSub = NOTHING;
  /** False under rules version 1. */
  roundsLips = true;
  get position() {
    return toCm(this.pointSub);
  }
  inStraightReach(from) {
    return !this.obstacles.firstHit(from, this.position);
  }
  /** One frame toward a point in whole centimetres. */
  stride(goal, stepSub) {
    const start = this.pointSub;
    const way = minus(toSub(goal), start);
    const last = length(way) <= stepSub;
    const step = last ? way : scaled(way, stepSub, length(way));
    if (!this.#sweep(step)) return last ? "arrived" : "moving";
    const stalled = dot(minus(this.pointSub, start), step) * SLOWEST_SLIDE ** 2 <= dot(step, step);
    return last || stalled && !this.#passLip(minus(toSub(goal), this.pointSub)) ? "blocked" : "moving";
  }
  #hit(leg, start = this.pointSub) {
    return this.obstacles.firstHit(toCm(start), toCm(plus(start, leg)));
  }
  /** True if it touched anything. */
  #sweep(step) {
    let leg = step;
    for (let hits = 0; hits <= SLIDES_MAX; hits++) {
      const hit = this.#hit(leg);
      const part = hit ? this.#untilContact(leg, hit) : leg;
      this.pointSub = plus(this.pointSub, part);
      if (!hit) return hits > 0;
      leg = alongWall(minus(leg, part), hit.normal);
      if (dot(leg, step) <= 0) break;
    }
    return true;
  }
  #untilContact(leg, { fraction }) {
    const whole = length(leg) || 1;
    for (const backSub of BACK_OFFS_SUB) {
      const size = scale(whole, fraction, UNIT) - backSub;
      if (size <= 0) break;
      const part = scaled(leg, size, whole);
      if (!this.#hit(part)) return part;
    }
    return NOTHING;
  }
  /** Go on, if caught between a wall and a lip on it. Either of the two surfaces may be the wall. */
  #passLip(way) {
    if (!this.roundsLips) return false;
    const first = this.#hit(resized(way, PAST_LIP_CM))?.normal ?? NOTHING;
    const second = this.#hit(resized(alongWall(way, first), PAST_LIP_CM))?.normal ?? NOTHING;
    if (same(second, first) || same(second, NOTHING)) return false;
    return this.#stepAside(way, first) || this.#stepAside(way, second);
  }
  /** Out from a wall and on along it, if the way leads along it and the ground there is open. */
  #stepAside(way, normal) {
    const along2 = scale(way[0], normal[1], UNIT) - scale(way[1], normal[0], UNIT);
    if (Math.abs(along2) < Math.max(scale(length(way), 1, SLOWEST_SLIDE), OPEN_CM * SUB)) return false;
    const tangent = along2 > 0 ? [normal[1], -normal[0]] : [-normal[1], normal[0]];
    const out = minus(resized(normal, LIP_CM), resized(tangent, BACK_FROM_LIP_CM));
    const [aside, past] = [plus(this.pointSub, out), resized(tangent, PAST_LIP_CM)];
    if (this.#hit(out) || this.#hit(resized(tangent, OPEN_CM), aside) || this.#hit(past, aside)) return false;
    this.pointSub = plus(aside, past);
    return true;
  }
};

// src/movement/reports.ts
var MOVING_MS = 300;
var WAITING_MS = 100;
var DESTINATION_CM_MAX = 1e3;
var ROT_DEGREES = 5;
var WAIT = 0;
var MOVE = 1;
var rotOf = (degrees) => Math.floor(degrees / ROT_DEGREES) % (360 / ROT_DEGREES);
function cutDestination(position, goal) {
  const way = minus(goal, position);
  return length(way) < DESTINATION_CM_MAX ? goal : plus(position, scaled(way, DESTINATION_CM_MAX, length(way) + 1));
}
var Reports = class {
  constructor(body, send) {
    this.body = body;
    this.send = send;
  }
  body;
  send;
  /** Whether the server thinks that the player is on its way somewhere. */
  running = false;
  #position = [0, 0];
  #named = [0, 0];
  #sentMs = -Infinity;
  #rot = 0;
  #course;
  /** Whether the player has moved since its latest packet. */
  get displaced() {
    return !same(this.body.position, this.#position);
  }
  /** The server has put the player somewhere, perhaps on another zone's clock. */
  placed(headingDegrees) {
    this.running = false;
    this.#position = this.body.position;
    this.#rot = rotOf(headingDegrees);
    this.#sentMs = -Infinity;
  }
  /** Send what is due after a frame that was free to move. */
  moved(frame, progress) {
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
  stood(frame, func, arg = 0) {
    this.#send(frame, { func, arg, named: this.body.position, stampMs: frame.endMs, exact: void 0 });
  }
  /** Under a gate that allows turning, a MOVE that names the position says which way it faces. */
  turned(frame) {
    if (rotOf(frame.headingDegrees) === this.#rot || frame.endMs - this.#sentMs < MOVING_MS) return;
    const { position } = this.body;
    this.#send(frame, { func: MOVE, arg: 0, named: position, stampMs: frame.endMs, exact: position });
    this.running = false;
  }
  /** Report the last point in a straight line from the last report, which spares the server a path search. */
  #corner(frame) {
    if (!this.running || same(frame.start, this.#position) || this.body.inStraightReach(this.#position)) return;
    this.#run({ ...frame, course: this.#course, goalFrom: () => this.#named }, frame.start, frame.startMs);
  }
  #run(frame, exact, stampMs) {
    this.#course = frame.course;
    this.#send(frame, { func: MOVE, arg: 0, named: cutDestination(exact, frame.goalFrom(exact)), stampMs, exact });
  }
  #send(frame, packet) {
    this.running = packet.func === MOVE;
    this.#named = packet.named;
    this.#position = packet.exact ?? packet.named;
    this.#sentMs = packet.stampMs;
    this.#rot = rotOf(frame.headingDegrees);
    this.send({ ...packet, rot: this.#rot });
  }
};

// src/movement/walker.ts
var FRAME_MS = 16;
var KEY_DESTINATION_CM = 300;
var CLICK_CM_MIN = 40;
var COORDINATE_CM_MAX = 2 ** 30;
var CAUSES = ["speed", "gates", "join", "stop", "knock_back", "teleport", "correction"];
var Func = { Attack: 2, Combo: 3, MonsterSkill: 4, Emotion: 5, Skill: 128 };
function wholePoint([x, y]) {
  if (Math.abs(x) <= COORDINATE_CM_MAX && Math.abs(y) <= COORDINATE_CM_MAX) return [Math.floor(x), Math.floor(y)];
  throw new RangeError(`the point ${x}, ${y} is not within ${COORDINATE_CM_MAX} cm of the origin`);
}
function finite(name, value) {
  if (!Number.isFinite(value)) throw new RangeError(`${name} is ${value}, not a finite number`);
  return value;
}
var Walker = class {
  constructor(scene, obstacles, send) {
    this.scene = scene;
    this.body = new Body(obstacles);
    this.#reports = new Reports(this.body, send);
  }
  scene;
  keys = 0;
  cameraFollows = true;
  speedCmS = 0;
  gates = [];
  props = /* @__PURE__ */ new Map();
  body;
  /** Time that has passed and is too short for a frame. The pose is a frame behind, less this. */
  owedMs = 0;
  #cameraDegrees = 0;
  #throttle = 1;
  #headingDegrees = 0;
  #route = [];
  #action;
  #beforeSub = [0, 0];
  #easing = new Easing();
  #reports;
  get cameraDegrees() {
    return this.#cameraDegrees;
  }
  set cameraDegrees(degrees) {
    this.#cameraDegrees = wrapped(finite("cameraDegrees", degrees));
  }
  get throttle() {
    return this.#throttle;
  }
  set throttle(factor) {
    this.#throttle = Math.max(0, finite("throttle", factor));
  }
  get position() {
    return this.body.position;
  }
  get goal() {
    return this.#route.at(-1);
  }
  get moving() {
    return !same(this.#beforeSub, this.body.pointSub);
  }
  get idle() {
    return !(this.keys || this.#route.length || this.#reports.running || this.#reports.displaced);
  }
  get pose() {
    const pose = this.#easing.shown(this.#truePose(), this.scene.localMs);
    return { ...pose, z: this.scene.terrain.height(pose.x, pose.y) ?? pose.z };
  }
  press(keys) {
    this.keys |= keys;
  }
  release(keys) {
    this.keys &= ~keys;
  }
  stop() {
    this.keys = 0;
    this.#route = [];
  }
  click(x, y) {
    if (length(minus(wholePoint([x, y]), this.position)) >= CLICK_CM_MIN) this.follow([[x, y]]);
  }
  follow(points) {
    const route = points.map(wholePoint);
    if (!clears(this.gates, "keys")) this.#route = route;
  }
  face(headingDegrees) {
    const heading = wrapped(finite("a heading", headingDegrees));
    if (heading === this.#headingDegrees || blocks(this.gates, "turn")) return;
    const shown = this.pose;
    this.#headingDegrees = heading;
    this.#easing.absorb(shown, this.#truePose(), this.scene.localMs);
  }
  act(func, arg = 0) {
    const isByte = (value) => value === (value & 255);
    if (!isByte(func) || !isByte(arg) || func < Func.Attack || func > Func.Emotion && func < Func.Skill) {
      throw new RangeError(`func ${func} with arg ${arg} is not an attack or a skill`);
    }
    this.#action = [func, arg];
  }
  /** Forget all input, and stand. */
  reset() {
    this.stop();
    this.#action = void 0;
    this.#beforeSub = this.body.pointSub;
    this.owedMs = 0;
  }
  change({ cause, position, speedCmS, gates }) {
    const begun = gates.filter((gate) => !this.gates.includes(gate));
    const places = CAUSES.indexOf(cause) >= CAUSES.indexOf("join");
    const heldByGate = cause === "stop" && gates.length > 0;
    [this.gates, this.speedCmS] = [gates, speedCmS];
    if (clears(begun, "keys")) this.keys = 0;
    if (clears(begun, "goal") || places && !heldByGate) this.#route = [];
    if (!places) return;
    const shown = cause === "join" || cause === "teleport" ? void 0 : this.pose;
    this.#beforeSub = this.body.pointSub = toSub(position);
    this.#easing.absorb(shown, this.#truePose(), this.scene.localMs);
    this.#reports.placed(this.#headingDegrees);
  }
  /** Run the frame that ends at a time on the server's clock. */
  advance(endMs) {
    const [start, action, direction] = [this.position, this.#action, keyDirection(this.keys)];
    this.#action = void 0;
    this.#beforeSub = this.body.pointSub;
    if (action && !blocks(this.gates, "act")) {
      this.#route = [];
      this.#reports.stood(this.#frame(start, endMs), ...action);
      return;
    }
    if (direction !== void 0) this.#steer(direction);
    if (this.gates.length) {
      if (direction !== void 0) this.#reports.turned(this.#frame(start, endMs));
    } else if (!this.idle) {
      const progress = this.#move(direction !== void 0);
      this.#reports.moved(this.#frame(start, endMs, direction), progress);
    }
  }
  #truePose() {
    const [before, after] = [this.#beforeSub, this.body.pointSub];
    const between = (axis) => (before[axis] + (after[axis] - before[axis]) * this.owedMs / FRAME_MS) / SUB;
    const z = this.scene.terrain.height(...this.position) ?? 0;
    return { x: between(0), y: between(1), z, headingDegrees: this.#headingDegrees };
  }
  #frame(start, endMs, direction) {
    const [next, headingDegrees] = [this.#route[0], this.#headingDegrees];
    const goalFrom = (point) => next ?? plus(point, along(headingDegrees, KEY_DESTINATION_CM));
    const course = direction === void 0 ? next?.join() : `${direction} ${Math.round(headingDegrees / 15)}`;
    return { startMs: endMs - FRAME_MS, endMs, start, headingDegrees, goalFrom, course };
  }
  #steer(direction) {
    if (!blocks(this.gates, "turn")) this.#route = [];
    this.face(this.#cameraDegrees + direction);
    if (this.cameraFollows && !blocks(this.gates, "camera")) {
      this.cameraDegrees += cameraDegreesS(direction) * FRAME_MS / 1e3;
    }
  }
  #move(byKeys) {
    const stepSub = Math.floor(this.speedCmS * this.#throttle * SUB * FRAME_MS / 1e3);
    if (!stepSub || !this.scene.terrain.chunkAt(...this.position)) return "blocked";
    if (byKeys) {
      const reachCm = Math.max(KEY_DESTINATION_CM, 2 * stepSub / SUB);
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
};

// src/net/clock.ts
var SLEW = 5e-3;
var SAMPLES_KEPT = 8;
var ServerClock = class {
  /** Set once a stamp has been sent. From then on the estimate never jumps, which would look like a fast clock. */
  steady = false;
  /** Of the latest ping, without the server's own wait. */
  roundTripMs;
  #offsetMs;
  #wantedMs;
  #localMs;
  #samples = [];
  constructor(serverMs, localMs) {
    this.#offsetMs = this.#wantedMs = serverMs - localMs;
    this.#localMs = localMs;
  }
  /** The server's time, not wrapped to 32 bits. */
  now(localMs) {
    const mostMs = Math.max(0, localMs - this.#localMs) * SLEW;
    this.#localMs = Math.max(this.#localMs, localMs);
    this.#offsetMs += Math.max(-mostMs, Math.min(this.#wantedMs - this.#offsetMs, mostMs));
    return localMs + this.#offsetMs;
  }
  /** The quickest of the recent round trips says the most about the clock. */
  measure([clientMs, receivedMs, sentMs], localMs) {
    const roundTripMs = Math.max(0, stampsApart(Math.floor(localMs), clientMs) - stampsApart(sentMs, receivedMs));
    const estimateMs = Math.floor(this.now(localMs));
    const offsetMs = estimateMs + stampsApart(sentMs, estimateMs) + roundTripMs / 2 - localMs;
    this.roundTripMs = roundTripMs;
    this.#samples = [...this.#samples, { roundTripMs, offsetMs }].slice(-SAMPLES_KEPT);
    this.#wantedMs = this.#samples.reduce(
      (best, next) => next.roundTripMs <= best.roundTripMs ? next : best
    ).offsetMs;
    if (!this.steady) this.#offsetMs = this.#wantedMs;
  }
};

// src/terrain/feed.ts
var CHUNK_BYTES_MAX = 1 << 25;
var OFFERS_MAX = 4096;
async function unpack(packed) {
  let bytes = 0;
  const limited = new TransformStream({
    transform(piece, out) {
      bytes += piece.length;
      if (bytes > CHUNK_BYTES_MAX) throw new Error(`a chunk is over ${CHUNK_BYTES_MAX} bytes`);
      out.enqueue(piece);
    }
  });
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limited);
  return new Chunk(await new Response(stream).arrayBuffer());
}
var TerrainFeed = class {
  constructor(terrain, cache, on) {
    this.terrain = terrain;
    this.cache = cache;
    this.on = on;
  }
  terrain;
  cache;
  on;
  /** By key, nearest first. */
  #wanted = /* @__PURE__ */ new Map();
  #fetching;
  offer([column, row, digestBytes]) {
    if (this.#wanted.size >= OFFERS_MAX) throw new Error(`over ${OFFERS_MAX} chunks are on offer`);
    const digest = Array.from(digestBytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const offer = { column, row, digest, stage: "looking", parts: [], bytes: 0 };
    this.#wanted.set(chunkKey(column, row), offer);
    this.#goOn();
    void this.#lookUp(offer);
  }
  drop([column, row]) {
    this.#wanted.delete(chunkKey(column, row));
    this.#remove(chunkKey(column, row));
    this.#goOn();
  }
  part([column, row, offset, total, data]) {
    const offer = this.#fetching;
    if (offer?.column !== column || offer.row !== row || offer.bytes !== offset) return;
    if (total > CHUNK_BYTES_MAX || !data.length) throw new Error("a chunk is too large, or has an empty part");
    offer.parts.push(data);
    offer.bytes += data.length;
    this.#fetching = void 0;
    if (offer.bytes >= total) {
      offer.stage = "unpacking";
      this.#finish(offer).catch((error) => this.#isWanted(offer) && this.on.failed(error));
    }
    this.#goOn();
  }
  /** The connection has ended, so nothing more will come. What is held stays. */
  halt() {
    this.#wanted.clear();
    this.#goOn();
  }
  clear() {
    this.halt();
    for (const key of this.terrain.chunks.keys()) this.#remove(key);
  }
  async #lookUp(offer) {
    try {
      const packed = await this.cache.get(offer.digest);
      if (packed) return this.#add(offer, await unpack(packed));
    } catch {
    }
    offer.stage = "missing";
    this.#goOn();
  }
  async #finish(offer) {
    const packed = new Uint8Array(await new Blob(offer.parts).arrayBuffer());
    this.#add(offer, await unpack(packed));
    await this.cache.put(offer.digest, packed).catch(() => void 0);
  }
  #isWanted(offer) {
    return this.#wanted.get(chunkKey(offer.column, offer.row)) === offer;
  }
  #add(offer, chunk) {
    const key = chunkKey(offer.column, offer.row);
    if (key !== chunkKey(chunk.column, chunk.row)) throw new Error(`chunk ${key} belongs elsewhere`);
    if (!this.#isWanted(offer)) return;
    this.#wanted.delete(key);
    this.#remove(key);
    this.terrain.chunks.set(key, chunk);
    this.#goOn();
    this.on.added(chunk);
  }
  #remove(key) {
    const chunk = this.terrain.chunks.get(key);
    this.terrain.chunks.delete(key);
    if (chunk) this.on.removed(chunk);
  }
  #goOn() {
    this.terrain.loading = this.#wanted.size > 0;
    if (this.#fetching && this.#isWanted(this.#fetching)) return;
    const offer = [...this.#wanted.values()].find(({ stage }) => stage === "missing");
    this.#fetching = offer;
    if (offer) this.on.send([Tag.ChunkRequest, offer.column, offer.row, offer.bytes]);
  }
};

// src/terrain/terrain.ts
var Terrain = class {
  /** By `chunkKey`. */
  chunks = /* @__PURE__ */ new Map();
  /** Whether chunks are on their way. */
  loading = false;
  chunkAt(x, y) {
    return this.chunks.get(chunkKeyAt(x, y));
  }
  /** Of the ground or the floor at a point, if that terrain is held. */
  height(x, y) {
    return this.chunkAt(x, y)?.height(x, y);
  }
  /** Whether nobody can stand here: a blocked cell, a solid shape, or terrain that is not held. */
  blocked(x, y) {
    const [chunk, point] = [this.chunkAt(x, y), [Math.floor(x), Math.floor(y)]];
    return !chunk || chunk.blocked(x, y) || chunk.barriersNear(point, point).some((corners) => contains(corners, point));
  }
};

// src/session.ts
var PING_MS = 3e3;
var CATCH_UP_MS_MAX = 1100;
var REASONS = ["", "", "", "too fast", "blocked", "gated", "clock", "lag", "bad acknowledgement"];
var Session = class {
  terrain = new Terrain();
  others = /* @__PURE__ */ new Map();
  obstacles = new Obstacles(this.terrain);
  player = new Walker(this, this.obstacles, (packet) => this.#report(packet));
  zone;
  clock = new ServerClock(0, 0);
  /** The times of the latest update. */
  localMs = 0;
  serverMs = 0;
  stage = "outside";
  corrections = 0;
  pingMs = PING_MS;
  #feed;
  #out;
  #ack = 0;
  #joinedMs = 0;
  #pingedMs = -Infinity;
  constructor(cache, out) {
    this.#out = out;
    this.#feed = new TerrainFeed(this.terrain, cache, {
      ...out,
      added: (chunk) => out.events.emit("chunk", chunk),
      removed: (chunk) => out.events.emit("chunkGone", chunk)
    });
  }
  /** The connection has ended. What is known stays, to be drawn, until the next zone. */
  suspend() {
    this.stage = "outside";
    this.player.reset();
    this.#feed.halt();
  }
  /** Move the player up to now, and send what is due. */
  update(localMs) {
    const serverMs = this.clock.now(localMs);
    const passedMs = localMs - this.localMs;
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
  handle([tag, ...fields]) {
    if (tag === Tag.Welcome) this.pingMs = Math.min(PING_MS, fields[3] / 3);
    else if (tag === Tag.Joined) this.#enter(fields);
    else if (tag === Tag.Change) this.#change(fields);
    else if (tag === Tag.View) this.#see(fields);
    else if (tag === Tag.Props) this.#takeProps(fields);
    else if (tag === Tag.GameMessage) this.#hear(fields);
    else if (tag === Tag.Pong) this.#measure(fields);
    else if (tag === Tag.Pace) this.#out.events.emit("pace", ...fields);
    else if (tag === Tag.ChunkOffer) this.#feed.offer(fields);
    else if (tag === Tag.ChunkPart) this.#feed.part(fields);
    else if (tag === Tag.ChunkDrop) this.#feed.drop(fields);
  }
  #begin() {
    const { terrain, player } = this;
    if (terrain.loading || !terrain.chunkAt(...player.position) || this.clock.roundTripMs === void 0) return;
    this.stage = "ready";
    player.reset();
    this.#out.events.emit("ready");
  }
  #walk(passedMs) {
    const { player } = this;
    let owedMs = player.owedMs + passedMs;
    player.owedMs = 0;
    while (owedMs >= FRAME_MS) {
      owedMs -= FRAME_MS;
      player.advance(Math.floor(this.serverMs - owedMs));
    }
    player.owedMs = owedMs;
  }
  #report({ func, arg, rot, named, stampMs, exact }) {
    this.clock.steady = true;
    this.#out.send([Tag.Move, func, arg, rot, ...named, stampMs >>> 0, this.#ack, ...exact ?? []]);
  }
  #enter([playerId, playerName, name, mapName, columns, rows, , , , tickHz, viewCm, timeMs, rules = 1]) {
    for (const actor of this.others.values()) this.#out.events.emit("leave", actor);
    this.others.clear();
    this.obstacles.discs = [];
    this.#feed.clear();
    this.player.reset();
    this.player.props.clear();
    this.player.body.roundsLips = rules >= 2;
    this.zone = { name, mapName, columns, rows, tickHz, viewCm, playerId, playerName, props: /* @__PURE__ */ new Map() };
    this.stage = "joined";
    this.clock = new ServerClock(timeMs, this.localMs);
    this.serverMs = timeMs;
    [this.#joinedMs, this.#pingedMs] = [Math.floor(this.localMs), -Infinity];
    this.#out.events.emit("joined", this.zone);
  }
  #change([number, code, x, y, speedSubS, gates, reason = 0, measured = 0, limit = 0]) {
    const cause = CAUSES[code];
    if (!cause || this.stage === "outside" || ![number, x, y, speedSubS, gates].every(Number.isInteger)) {
      throw new Error("a change makes no sense, or came before any zone");
    }
    const refusal = cause === "correction" ? { reason: REASONS[reason] || "refused", measured, limit } : void 0;
    const change = { cause, position: [x, y], speedCmS: speedSubS / SUB, gates: gatesIn(gates), refusal };
    this.player.change(change);
    if (refusal) this.corrections++;
    if (this.stage === "joined" && code >= CAUSES.indexOf("join")) this.stage = "placed";
    this.#ack = number;
    this.#out.send([Tag.Ack, number]);
    this.#out.events.emit("change", change);
  }
  #see(view) {
    const isSolid = ({ kind }) => kind === "stone" || kind === "door";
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
  #actor(id) {
    return id === this.zone?.playerId ? this.player : this.others.get(id);
  }
  #takeProps([rows]) {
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
  #hear([topic, data = null, sender]) {
    this.#out.events.emit("message", topic, data, typeof sender === "number" ? this.#actor(sender) : void 0);
  }
  /** An answer to a ping sent in another zone may be on that zone's clock. */
  #measure(pong) {
    if (stampsApart(pong[0], this.#joinedMs) < 0) return;
    this.clock.measure(pong, this.localMs);
    this.serverMs = this.clock.now(this.localMs);
  }
};

// src/terrain/cache.ts
var MEMORY_BYTES_MAX = 32 << 20;
var STORED_CHUNKS_MAX = 1024;
function memoryCache(bytesMax = MEMORY_BYTES_MAX) {
  const held = /* @__PURE__ */ new Map();
  let bytes = 0;
  const forget = (digest) => {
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
    }
  };
}
function browserCache() {
  const open = () => caches.open("truestep-chunks");
  const keyOf = (digest) => `/truestep-chunks/${digest}`;
  return {
    async get(digest) {
      const found = await (await open()).match(keyOf(digest));
      return found && new Uint8Array(await found.arrayBuffer());
    },
    async put(digest, packed) {
      const store = await open();
      await store.put(keyOf(digest), new Response(packed));
      for (const key of (await store.keys()).slice(0, -STORED_CHUNKS_MAX)) await store.delete(key);
    }
  };
}
function defaultCache() {
  return "caches" in globalThis ? browserCache() : memoryCache();
}

// src/client.ts
var OFFERS = ["acks", "exact", "terrain", "props"];
var UPDATE_MS = 32;
var SILENCE_MS_MAX = 1e4;
var FIRST_SILENCE_MS_MAX = 3e4;
var GAP_MS_MAX = 1e3;
var RECONNECT_S = 30;
var TOPIC_BYTES_MAX = 64;
var messageOf = (error) => error instanceof Error ? error.message : String(error);
var Client = class {
  #options;
  #route;
  #events = new Emitter();
  #session;
  /** The present connection. Anything that an earlier one reports is ignored. */
  #attempt;
  #silentMs = 0;
  #connected;
  #ended = false;
  #updates;
  /** For the next ping while connected, and for the next attempt while not. */
  #timer;
  /** `url` begins with `ws://` or `wss://`; in Node, also with `tcp://` or `tls://`. */
  constructor(url, options) {
    this.#options = options;
    this.#route = new Route(url, options.nodes ?? [], options.reconnectS ?? RECONNECT_S);
    this.#session = new Session(options.cache ?? defaultCache(), {
      send: (message) => this.#attempt?.link?.send(frameOf(message)),
      events: this.#events,
      failed: (error) => this.#lose("malformed", messageOf(error))
    });
  }
  /** The same object throughout, as are `others` and `terrain`. */
  get player() {
    return this.#session.player;
  }
  /** The actors in view, by id. */
  get others() {
    return this.#session.others;
  }
  get terrain() {
    return this.#session.terrain;
  }
  /** The zone that was joined last. */
  get zone() {
    return this.#session.zone;
  }
  /** Whether the player takes input. */
  get ready() {
    return this.#session.stage === "ready";
  }
  /** Of the server that it is at, which a redirect changes. */
  get url() {
    return this.#route.url.href;
  }
  /** The zone's clock at the latest update. */
  get serverMs() {
    return this.#session.serverMs;
  }
  /** The latest round trip. */
  get pingMs() {
    return this.#session.clock.roundTripMs;
  }
  /** How often the server has refused the player's position. */
  get corrections() {
    return this.#session.corrections;
  }
  /** Gives a function that removes the listener. */
  on(name, listener) {
    return this.#events.on(name, listener);
  }
  /** Resolves when the player is first ready, and rejects with `Disconnected`. A client connects once. */
  connect() {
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
  update() {
    this.#advance();
    const limitMs = this.zone ? SILENCE_MS_MAX : FIRST_SILENCE_MS_MAX;
    if (this.#attempt && this.#silentMs > limitMs) this.#lose("timeout", "the server has stopped answering");
    this.#events.flush();
  }
  /** Send the game a message of plain values. False if the player is in no zone, and it was not sent. */
  send(topic, data = null) {
    if (new TextEncoder().encode(topic).length > TOPIC_BYTES_MAX) {
      throw new RangeError(`the topic "${topic}" is over ${TOPIC_BYTES_MAX} bytes`);
    }
    const frame = frameOf([Tag.GameMessage, topic, data]);
    if (this.#session.stage === "outside") return false;
    this.#attempt?.link?.send(frame);
    return true;
  }
  /** Leave for good. */
  close() {
    if (this.#session.stage !== "outside") this.#attempt?.link?.send(frameOf([Tag.Leave]));
    this.#lose("left");
  }
  #advance() {
    const nowMs = performance.now();
    this.#silentMs += Math.min(nowMs - this.#session.localMs, GAP_MS_MAX);
    this.#session.update(nowMs);
  }
  async #open() {
    const attempt = {};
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
        close: (detail) => isPresent() && this.#lose("closed", detail)
      });
    } catch (error) {
      if (isPresent()) this.#lose("closed", messageOf(error));
    }
  }
  #receive(messages) {
    this.#advance();
    this.#silentMs = 0;
    const ending = this.#handle(messages);
    if (ending) return void this.#lose(...ending);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.update(), this.#session.pingMs + UPDATE_MS);
    this.update();
  }
  /** Gives the reason to end the connection, if there is one. */
  #handle(messages) {
    try {
      for (const message of messages) {
        const [tag, ...fields] = message;
        if (tag === Tag.Bye) return [String(fields[0]), String(fields[1] ?? "")];
        if (tag === Tag.Redirect) this.#route.redirected(fields);
        if (tag === Tag.Joined) this.#route.joined();
        this.#session.handle(message);
      }
      return void 0;
    } catch (error) {
      return ["malformed", messageOf(error)];
    }
  }
  #lose(reason, detail = "") {
    if (this.#ended) return;
    const link = this.#attempt?.link;
    this.#attempt = void 0;
    link?.close();
    this.#session.suspend();
    clearTimeout(this.#timer);
    const delayMs = reason === "left" ? void 0 : this.#route.next(reason, performance.now());
    this.#ended = delayMs === void 0;
    if (this.#ended) clearInterval(this.#updates);
    else this.#timer = setTimeout(() => this.#open(), delayMs);
    this.#events.emit(this.#ended ? "closed" : "reconnecting", new Disconnected(reason, detail));
    this.#events.flush();
  }
};

// src/keyboard.ts
var WASD_AND_ARROWS = {
  KeyW: Key.Up,
  KeyS: Key.Down,
  KeyA: Key.Left,
  KeyD: Key.Right,
  ArrowUp: Key.Up,
  ArrowDown: Key.Down,
  ArrowLeft: Key.Left,
  ArrowRight: Key.Right
};
function isForThePage(event) {
  const [target] = event.composedPath();
  const typing = target instanceof HTMLElement && (target.isContentEditable || target.matches("textarea, select, input:not([type=checkbox], [type=button])"));
  return typing || event.ctrlKey || event.metaKey || event.altKey;
}
function bindKeyboard(player, bindings = WASD_AND_ARROWS) {
  const held = /* @__PURE__ */ new Set();
  const listening = new AbortController();
  const letGo = () => {
    held.clear();
    player.keys = 0;
  };
  const down = (event) => {
    const key = bindings[event.code];
    if (!key || isForThePage(event)) return;
    event.preventDefault();
    if (event.repeat) return;
    held.add(event.code);
    player.press(key);
  };
  const up = ({ code }) => {
    held.delete(code);
    if (![...held].some((other) => bindings[other] === bindings[code])) player.release(bindings[code] ?? 0);
  };
  const options = { signal: listening.signal };
  window.addEventListener("keydown", down, options);
  window.addEventListener("keyup", up, { ...options, capture: true });
  window.addEventListener("blur", letGo, options);
  document.addEventListener("visibilitychange", letGo, options);
  return () => {
    listening.abort();
    letGo();
  };
}

// src/terrain/meshes.ts
function toScene(x, y, height) {
  return [x / 100, height / 100, y / 100];
}
function meshOf(polygons) {
  const [positions, indices] = [[], []];
  for (const corners of polygons) {
    const first = positions.length / 3;
    for (const corner of corners) positions.push(...toScene(...corner));
    for (let at = 2; at < corners.length; at++) indices.push(first, first + at - 1, first + at);
  }
  return { positions: new Float32Array(positions), indices: new Uint32Array(indices) };
}
function groundMesh(chunk) {
  const positions = new Float32Array(3 * VERTICES ** 2);
  const indices = new Uint32Array(6 * TILES ** 2);
  chunk.heights.forEach((height, at) => {
    const [column, row] = [at % VERTICES, Math.floor(at / VERTICES)];
    const far = at + VERTICES + 1;
    positions.set(toScene(chunk.left + column * TILE_CM, chunk.top + row * TILE_CM, height), 3 * at);
    if (column < TILES && row < TILES) indices.set([at, far - 1, far, at, far, at + 1], 6 * (row * TILES + column));
  });
  return { positions, indices };
}
function waterMesh(chunk) {
  const squares = [];
  chunk.water.forEach((level, at) => {
    if (Number.isNaN(level)) return;
    const [left, top] = [chunk.left + at % TILES * TILE_CM, chunk.top + Math.floor(at / TILES) * TILE_CM];
    const corner = (across, down) => [left + across * TILE_CM, top + down * TILE_CM, level];
    const square = [corner(0, 0), corner(0, 1), corner(1, 1), corner(1, 0)];
    if (square.some(([x, y]) => chunk.terrainHeight(x, y) < level)) squares.push(square);
  });
  return meshOf(squares);
}
function floorMesh(chunk) {
  return meshOf(
    chunk.floors.map(
      ([a, b, c]) => (b[0] - a[0]) * (c[1] - a[1]) < (b[1] - a[1]) * (c[0] - a[0]) ? [a, b, c] : [a, c, b]
    )
  );
}
function obstacleMesh(chunk, heightCm = 200) {
  const within = (value, least) => Math.max(least, Math.min(value, least + TILES * TILE_CM - 1));
  const ground = ([x, y]) => chunk.height(within(x, chunk.left), within(y, chunk.top));
  const foot = (corner) => [...corner, ground(corner) - heightCm / 4];
  const head = (corner) => [...corner, ground(corner) + heightCm];
  return meshOf(
    chunk.barriers.flatMap((corners) => {
      const sides = corners.map((end, at) => {
        const start = corners.at(at - 1) ?? end;
        return [foot(start), head(start), head(end), foot(end)];
      });
      return corners.length > 2 ? [...sides, corners.map(head).reverse()] : sides;
    })
  );
}
export {
  CHUNK_CM,
  Chunk,
  Client,
  Disconnected,
  Func,
  KINDS,
  Key,
  TILE_CM,
  VERTICES,
  bindKeyboard,
  chunkKey,
  chunkKeyAt,
  decodeMsgpack,
  floorMesh,
  groundMesh,
  memoryCache,
  obstacleMesh,
  toScene,
  waterMesh
};
