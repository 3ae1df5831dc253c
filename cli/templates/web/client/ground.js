// The streamed terrain. It is painted a patch at a time, as it comes into view, and the patches are kept.

import { chunkKeyAt } from "./truestep-client.js";

const PATCH_CM = 1600;
const PIXEL_CM = 25;
const PIXELS = PATCH_CM / PIXEL_CM;
const PATCHES_MAX = 512;
const TREE_CM = 200;
const GRASS = [112, 170, 84];
const HILL = [168, 188, 98];
const SAND = [226, 208, 152];
const SHALLOWS = [126, 204, 208];
const SEA = [47, 127, 174];

const patches = new Map();

export const forgetGround = () => patches.clear();

export function blob(pen, colour, x, y, across, down = across) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, across, down, 0, 0, 2 * Math.PI);
  pen.fill();
}

const mix = (from, to, part) => from.map((value, at) => value + (to[at] - value) * Math.max(0, Math.min(part, 1)));
/** From 0 to 1, and always the same for a point. */
const luck = (x, y) => Math.abs(Math.sin(x * 12.9898 + y * 78.233) * 43758.5453) % 1;

/** Water comes in square tiles, so look a tile farther, or the beach would end in steps. */
function waterNear(terrain, x, y) {
  for (const dx of [0, -200, 200]) {
    for (const dy of [0, -200, 200]) {
      const level = terrain.chunks.get(chunkKeyAt(x + dx, y + dy))?.waterHeight(x + dx, y + dy);
      if (Number.isFinite(level)) return level;
    }
  }
  return -Infinity;
}

function colourAt(terrain, x, y) {
  const chunk = terrain.chunks.get(chunkKeyAt(x, y));
  if (!chunk) return SEA;
  const height = chunk.height(x, y);
  const overWater = height - waterNear(terrain, x, y);
  if (overWater < 0) return mix(mix(SAND, SHALLOWS, -overWater / 12), SEA, -overWater / 160);
  const slope = (terrain.height(x + 100, y + 100) ?? height) - (terrain.height(x - 100, y - 100) ?? height);
  const colour = mix(SAND, mix(GRASS, HILL, (height - 350) / 700), (overWater - 10) / 25);
  return colour.map((value) => value * (0.98 + 0.04 * luck(x, y) + slope / 700));
}

/** With a pixel to spare on each side, so that no seam shows when it is stretched. */
function paint(terrain, left, top) {
  const side = PIXELS + 2;
  const image = new ImageData(side, side);
  for (let at = 0; at < side * side; at++) {
    const [x, y] = [left + ((at % side) - 0.5) * PIXEL_CM, top + (Math.floor(at / side) - 0.5) * PIXEL_CM];
    image.data.set([...colourAt(terrain, x, y), 255], 4 * at);
  }
  const patch = new OffscreenCanvas(side, side);
  patch.getContext("2d").putImageData(image, 0, 0);
  return patch;
}

function* squares({ left, top, right, bottom }, sideCm, marginCm = 0) {
  const first = (edge) => Math.floor((edge - marginCm) / sideCm) * sideCm;
  for (let y = first(top); y < bottom + marginCm; y += sideCm) {
    for (let x = first(left); x < right + marginCm; x += sideCm) yield [x, y];
  }
}

function drawTree(pen, x, y) {
  const size = 105 + 35 * luck(x, y);
  blob(pen, "#0003", x + 30, y + 40, size, size * 0.8);
  blob(pen, "#2c6b45", x, y - 20, size);
  blob(pen, "#3c8650", x - 14, y - 44, size * 0.76);
  blob(pen, "#58a35c", x - 30, y - 68, size * 0.42);
}

export function drawGround(pen, terrain, view) {
  if (patches.size > PATCHES_MAX) forgetGround();
  for (const [x, y] of squares(view, PATCH_CM)) {
    const key = `${x},${y}`;
    if (!patches.has(key)) patches.set(key, paint(terrain, x, y));
    const side = PATCH_CM + 2 * PIXEL_CM;
    pen.drawImage(patches.get(key), x - PIXEL_CM, y - PIXEL_CM, side, side);
  }
  for (const [left, top] of squares(view, TREE_CM, TREE_CM)) {
    const [x, y] = [left + 60 + 80 * luck(left, top), top + 60 + 80 * luck(top, left)];
    const chunk = terrain.chunks.get(chunkKeyAt(x, y));
    if (!chunk || chunk.waterDepth(x, y)) continue;
    if (chunk.blocked(x, y)) drawTree(pen, x, y);
    else if (luck(x, y) < 0.2) blob(pen, luck(y, x) < 0.5 ? "#fff8e6" : "#ffd95e", x, y, 8);
  }
}
