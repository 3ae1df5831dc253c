// The map under the actors: fetching the chunks in view, and drawing them.

import { CHUNK_CM, Chunk, chunkKey, chunkKeyAt } from "./truestep-client.js";
import { clamp, formatCount } from "./dom.js";
import { fetchWithToken } from "./feed.js";
import { INK } from "./palette.js";
import { shade } from "./shading.js";

/** Of a view that holds more, those around its middle are drawn. */
const CHUNKS_A_SIDE_MAX = 20;
const CHUNKS_HELD_MAX = 2 * CHUNKS_A_SIDE_MAX ** 2;
const FETCHES_MAX = 3;
const RETRY_MS = 2000;
const SHADING_MS_MAX = 12;
const GRID_CM = 1000;
const GRID_PIXELS_MIN = 60;
const SHARP_CELL_PIXELS = 5;

export class Terrain {
  /** By key, in order of arrival. Null while it is on its way, or if the map has no such chunk. */
  #chunks = new Map();
  #pictures = new WeakMap();
  #fetches = 0;
  #redraw;

  constructor(scene, redraw) {
    this.scene = scene;
    this.#redraw = redraw;
  }

  /** A point in words. */
  describe([x, y]) {
    const chunk = this.#chunks.get(chunkKeyAt(x, y));
    const words = [`x ${formatCount(x)}`, `y ${formatCount(y)}`];
    if (chunk) {
      words.push(`terrain ${formatCount(chunk.terrainHeight(x, y))} cm`, chunk.blocked(x, y) ? "blocked" : "open");
      if (chunk.waterDepth(x, y)) words.push("water");
      if (chunk.safe(x, y)) words.push("safe");
    }
    return words.join(" · ");
  }

  /** `held` is a client's own chunks by key, to draw instead of the whole map. */
  draw(context, camera, layers, held) {
    const deadlineMs = performance.now() + SHADING_MS_MAX;
    const places = held ? Array.from(held.keys(), (key) => key.split("/").map(Number)) : this.#inView(camera);
    for (const [column, row] of places) {
      const key = chunkKey(column, row);
      const chunk = held ? held.get(key) : this.#chunk(key);
      if (chunk && this.#pictures.get(chunk)?.markBlocked !== layers.blocked) {
        if (performance.now() > deadlineMs) this.#redraw();
        else this.#pictures.set(chunk, shade(chunk, this.scene.heights_cm, layers.blocked));
      }
      const box = boxOf(camera, column, row);
      if (this.#pictures.has(chunk)) drawPicture(context, this.#pictures.get(chunk), box);
      if (layers.borders) drawBorder(context, box, column, row);
    }
    if (GRID_CM * camera.scale >= GRID_PIXELS_MIN) drawGrid(context, camera);
  }

  /** Nearest the middle first. */
  #inView(camera) {
    const span = (middleCm, pixels, count) => {
      const reachCm = Math.min(pixels / camera.scale, CHUNKS_A_SIDE_MAX * CHUNK_CM) / 2;
      const [first, last] = [-reachCm, reachCm].map((cm) => clamp(Math.floor((middleCm + cm) / CHUNK_CM), 0, count - 1));
      return Array.from({ length: last - first + 1 }, (_, at) => first + at);
    };
    const rows = span(camera.y, camera.height, this.scene.rows);
    const away = ([column, row]) => Math.hypot(column + 0.5 - camera.x / CHUNK_CM, row + 0.5 - camera.y / CHUNK_CM);
    return span(camera.x, camera.width, this.scene.columns)
      .flatMap((column) => rows.map((row) => [column, row]))
      .sort((a, b) => away(a) - away(b));
  }

  #chunk(key) {
    if (!this.#chunks.has(key) && this.#fetches < FETCHES_MAX) this.#fetch(key);
    return this.#chunks.get(key);
  }

  async #fetch(key) {
    if (this.#chunks.size >= CHUNKS_HELD_MAX) this.#chunks.delete(this.#chunks.keys().next().value);
    this.#chunks.set(key, null);
    this.#fetches++;
    try {
      const response = await fetchWithToken(`chunks/${this.scene.digest}/${key}`);
      if (response.status !== 204) this.#chunks.set(key, new Chunk(await response.arrayBuffer()));
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      this.#chunks.delete(key);
    }
    this.#fetches--;
    this.#redraw();
  }
}

/** Each is its middle, width and depth. */
export function drawPlatforms(context, camera, platforms) {
  context.fillStyle = INK.floor;
  context.strokeStyle = INK.outline;
  context.lineWidth = 1;
  for (const [x, y, width, depth] of platforms) {
    const box = [...camera.toScreen([x - width / 2, y - depth / 2]), width * camera.scale, depth * camera.scale];
    context.fillRect(...box);
    context.strokeRect(...box);
  }
}

/** On whole pixels, so that neighbours meet without a seam. */
function boxOf(camera, column, row) {
  const corner = (more) => camera.toScreen([(column + more) * CHUNK_CM, (row + more) * CHUNK_CM])
    .map((pixels) => Math.round(pixels * devicePixelRatio) / devicePixelRatio);
  const [[left, top], [right, bottom]] = [corner(0), corner(1)];
  return [left, top, right - left, bottom - top];
}

function drawPicture(context, picture, box) {
  const [left, top, width, height] = box;
  context.save();
  context.imageSmoothingEnabled = width / picture.cells.width < SHARP_CELL_PIXELS;
  context.drawImage(picture.cells, ...box);
  context.beginPath();
  context.rect(...box);
  context.clip();
  context.transform(width / CHUNK_CM, 0, 0, height / CHUNK_CM, left, top);
  context.globalAlpha = 0.75; // blocked cells show through
  context.fillStyle = INK.floor;
  context.fill(picture.floors);
  context.fillStyle = INK.shape;
  context.fill(picture.barriers);
  context.strokeStyle = INK.shapeEdge;
  context.lineWidth = Math.min(CHUNK_CM / width, 40);
  context.stroke(picture.barriers);
  context.restore();
}

/** Faint lines, without which movement over level ground cannot be seen. */
function drawGrid(context, camera) {
  const apart = GRID_CM * camera.scale;
  context.fillStyle = "#0000001a";
  for (let x = camera.screenX(0) % apart; x < camera.width; x += apart) context.fillRect(x, 0, 1, camera.height);
  for (let y = camera.screenY(0) % apart; y < camera.height; y += apart) context.fillRect(0, y, camera.width, 1);
}

function drawBorder(context, box, column, row) {
  const [left, top, width, height] = box;
  context.fillStyle = "#ffffff38";
  context.fillRect(left, top, width, 1);
  context.fillRect(left, top, 1, height);
  if (width < 110) return;
  context.font = "10px system-ui, sans-serif";
  context.textAlign = "left";
  context.fillStyle = "#ffffff90";
  context.fillText([column, row].map((part) => String(part).padStart(3, "0")).join(""), left + 5, top + 13);
}
