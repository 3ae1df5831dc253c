// A chunk's picture: a pixel for each cell, and its floors and shapes as paths that stay sharp.

import { CHUNK_CM, TILE_CM, VERTICES } from "./truestep-client.js";
import { clamp } from "./dom.js";
import { GROUND } from "./palette.js";

const DEEP_CM = 600;
const RELIEF_CM_MIN = 1000;
/** Dungeons lay their floors just under the terrain. */
const SUNKEN_FLOOR_CM = 50;

/** Each vertex's brightness, lit from the north-west. Level ground comes out at 1. */
function lighting({ heights }) {
  const slope = (at, place, stride) => {
    const [back, on] = [Number(place > 0), Number(place < VERTICES - 1)];
    return (heights[at + on * stride] - heights[at - back * stride]) / ((back + on) * TILE_CM);
  };
  return Float32Array.from(heights, (_, at) => {
    const east = slope(at, at % VERTICES, 1);
    const south = slope(at, Math.floor(at / VERTICES), VERTICES);
    return clamp(0.35 + (0.65 * (1 + east + south)) / Math.hypot(1, east, south), 0.4, 1.4);
  });
}

function brightnessAt(light, across, down) {
  const at = Math.floor(down) * VERTICES + Math.floor(across);
  const upper = light[at] + (light[at + 1] - light[at]) * (across % 1);
  const lower = light[at + VERTICES] + (light[at + VERTICES + 1] - light[at + VERTICES]) * (across % 1);
  return upper + (lower - upper) * (down % 1);
}

function paintCells(chunk, [lowCm, highCm], markBlocked) {
  const { cells, cellCm } = chunk;
  const image = new ImageData(cells, cells);
  const light = lighting(chunk);
  const mix = (at, from, to, part, brightness) => {
    const share = clamp(part, 0, 1);
    for (let channel = 0; channel < 3; channel++) {
      image.data[at + channel] = (from[channel] + (to[channel] - from[channel]) * share) * brightness;
    }
    image.data[at + 3] = 255;
  };
  for (let cell = 0; cell < cells * cells; cell++) {
    const across = ((cell % cells) + 0.5) * cellCm;
    const down = (Math.floor(cell / cells) + 0.5) * cellCm;
    const x = chunk.left + across;
    const y = chunk.top + down;
    const altitude = (chunk.terrainHeight(x, y) - lowCm) / Math.max(highCm - lowCm, RELIEF_CM_MIN);
    const brightness = brightnessAt(light, across / TILE_CM, down / TILE_CM);
    const blocked = chunk.blocked(x, y);
    const depthCm = chunk.waterDepth(x, y);
    if (blocked && markBlocked) mix(4 * cell, depthCm ? GROUND.deep : GROUND.lowRock, GROUND.blocked, 0.5, brightness);
    else if (blocked && depthCm) mix(4 * cell, GROUND.shallow, GROUND.deep, depthCm / DEEP_CM, 1);
    else if (blocked) mix(4 * cell, GROUND.lowRock, GROUND.highRock, altitude, brightness);
    else if (depthCm) mix(4 * cell, GROUND.wadeable, GROUND.wadeable, 0, 1);
    else if (chunk.safe(x, y)) mix(4 * cell, GROUND.safe, GROUND.safe, 0, brightness);
    else mix(4 * cell, GROUND.lowGrass, GROUND.highGrass, 1.5 * altitude, brightness);
  }
  const canvas = new OffscreenCanvas(cells, cells);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Outlines as one path, measured from the chunk's corner. */
function pathOf(chunk, outlines) {
  const path = new Path2D();
  for (const corners of outlines) {
    corners.forEach(([x, y], at) => path[at ? "lineTo" : "moveTo"](x - chunk.left, y - chunk.top));
    path.closePath();
  }
  return path;
}

function showingFloors(chunk) {
  const within = (value, edge) => clamp(value, edge, edge + CHUNK_CM);
  const shows = ([x, y, z]) => z > chunk.terrainHeight(within(x, chunk.left), within(y, chunk.top)) - SUNKEN_FLOOR_CM;
  // All are wound one way, so that none cuts a hole in another.
  const wound = ([a, b, c]) => ((b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]) ? [a, b, c] : [a, c, b]);
  return chunk.floors.filter((corners) => corners.some(shows)).map(wound);
}

/** `heightsCm` is the map's low and high ground. */
export function shade(chunk, heightsCm, markBlocked) {
  return {
    markBlocked,
    cells: paintCells(chunk, heightsCm, markBlocked),
    floors: pathOf(chunk, showingFloors(chunk)),
    barriers: pathOf(chunk, chunk.barriers),
  };
}
