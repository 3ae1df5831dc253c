// The package's public surface. It needs nothing but what a browser has.

export { type Actor, KINDS } from "./actors.js";
export { Client, type ClientOptions } from "./client.js";
export { type ClientEvents, Disconnected, type Zone } from "./events.js";
export { bindKeyboard } from "./keyboard.js";
export type { Pose } from "./movement/easing.js";
export type { Gate } from "./movement/gates.js";
export { Key } from "./movement/steering.js";
export { type Change, Func, type Player } from "./movement/walker.js";
export type { Dial, Link, LinkEvents } from "./net/link.js";
export { decodeMsgpack } from "./net/wire.js";
export { type ChunkCache, memoryCache } from "./terrain/cache.js";
export type { Point, Point3, Shape, Triangle } from "./terrain/chunk.js";
export { CHUNK_CM, Chunk, chunkKey, chunkKeyAt, TILE_CM, VERTICES } from "./terrain/chunk.js";
export { floorMesh, groundMesh, type Mesh, obstacleMesh, toScene, waterMesh } from "./terrain/meshes.js";
export type { Terrain } from "./terrain/terrain.js";
