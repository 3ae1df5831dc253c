// Drawing actors, and finding the one under the pointer. Both take a crowd's columns.

import { clamp } from "./dom.js";
import { INK, KINDS } from "./palette.js";

const PLAYER = 0;
const FIRST_SOLID = 3;
const DEAD = 1;
const VIOLATED = 2;
const UNSEEN = ["", "hidden", "other layers"];
const BODY_CM = 55;
/** With more in view, each is a plain square, which is several times quicker to draw. */
const DETAILED_MAX = 600;
const LABELS_MAX = 120;
const RINGS_MAX = 1000;
/** From this scale all names show, and from the smaller one if few actors are in view. */
const NAMES_SCALE_MIN = 0.08;
const FEW_NAMES_SCALE_MIN = 0.025;
const FEW_MAX = 50;
const LABEL_SLOT = [36, 14];
const MARGIN_PIXELS = 30;
const PICK_PIXELS = 14;

export const bodyPixels = (camera) => clamp(BODY_CM * camera.scale + 2, 2.5, 14);

function inView(actors, camera, layers) {
  const reachX = (camera.width / 2 + MARGIN_PIXELS) / camera.scale;
  const reachY = (camera.height / 2 + MARGIN_PIXELS) / camera.scale;
  const found = [];
  for (let index = 0; index < actors.id.length; index++) {
    const kind = actors.kind[index];
    const near = Math.abs(actors.x[index] - camera.x) < reachX + actors.radius[index]
      && Math.abs(actors.y[index] - camera.y) < reachY + actors.radius[index];
    if (near && (layers.creatures || kind === PLAYER || kind >= FIRST_SOLID)) found.push(index);
  }
  return found;
}

const pixelOf = (actors, index, camera) => camera.toScreen([actors.x[index], actors.y[index]]);

/** The id of the actor at a pixel, or 0. */
export function pick(actors, camera, layers, [x, y]) {
  let [best, bestPixels] = [0, PICK_PIXELS];
  for (const index of inView(actors, camera, layers)) {
    const pixels = Math.hypot(camera.screenX(actors.x[index]) - x, camera.screenY(actors.y[index]) - y);
    if (pixels < bestPixels) [best, bestPixels] = [actors.id[index], pixels];
  }
  return best;
}

export function drawRing(context, [x, y], radius, colour, width = 2) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke();
}

/** A drop that points along a heading, of which 0 is down the screen and a quarter turn right. */
export function drawBody(context, [x, y], size, turns, colour) {
  const angle = Math.PI / 2 - turns * 2 * Math.PI;
  context.beginPath();
  context.arc(x, y, size, angle + 0.9, angle - 0.9);
  context.lineTo(x + Math.cos(angle) * size * 1.65, y + Math.sin(angle) * size * 1.65);
  context.closePath();
  context.fillStyle = colour;
  context.strokeStyle = INK.outline;
  context.lineWidth = 1;
  context.fill();
  context.stroke();
}

export function drawLabel(context, text, [x, y], colour) {
  context.font = "11px system-ui, sans-serif";
  context.textAlign = "center";
  context.lineJoin = "round";
  context.lineWidth = 3;
  context.strokeStyle = "#0b0f14d0";
  context.fillStyle = colour;
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function drawKind(context, camera, actors, indexes, kind, detailed) {
  const size = bodyPixels(camera) * (kind === PLAYER ? 1 : 0.8);
  const { colour } = KINDS[kind];
  context.fillStyle = colour;
  for (const index of indexes) {
    if (actors.kind[index] !== kind) continue;
    const x = camera.screenX(actors.x[index]);
    const y = camera.screenY(actors.y[index]);
    context.globalAlpha = actors.gates[index] & DEAD ? 0.35 : actors.unseen[index] ? 0.55 : 1;
    if (kind >= FIRST_SOLID) {
      drawRing(context, [x, y], Math.max(size, actors.radius[index] * camera.scale), INK.outline);
      context.fill();
    } else if (detailed) drawBody(context, [x, y], size, actors.heading[index] / 256, colour);
    else context.fillRect(x - size * 0.6, y - size * 0.6, size * 1.2, size * 1.2);
  }
  context.globalAlpha = 1;
}

/** Claims the slots of a coarse grid that a label covers. False if another label has any. */
function claimRoom(taken, [x, y], letters) {
  const [first, last] = [-3, 3].map((half) => Math.floor((x + half * letters) / LABEL_SLOT[0]));
  const rows = [-8, 2].map((edge) => Math.floor((y + edge) / LABEL_SLOT[1]));
  const slots = rows.flatMap((row) => Array.from({ length: last - first + 1 }, (_, at) => row * 4096 + first + at));
  if (slots.some((slot) => taken.has(slot))) return false;
  slots.forEach((slot) => taken.add(slot));
  return true;
}

function drawNames(context, camera, actors, indexes, gateNames) {
  const taken = new Set();
  let left = LABELS_MAX;
  for (const index of indexes.slice(0, DETAILED_MAX)) {
    const gate = gateNames.find((_, bit) => (actors.gates[index] >> bit) & 1);
    const text = [actors.nameOf(index), gate, UNSEEN[actors.unseen[index]]].filter(Boolean).join(" · ");
    const [x, y] = pixelOf(actors, index, camera);
    const pixel = [x, y - bodyPixels(camera) - 11];
    if (!text || !claimRoom(taken, pixel, text.length)) continue;
    drawLabel(context, text, pixel, gate ? "#e2c8ff" : actors.blame[index] & VIOLATED ? "#ffb3ba" : "#f2f6fa");
    if (--left === 0) return;
  }
}

/** `options` has the layers' switches, the `gateNames`, the `chosen` id, and an id to leave out. */
export function drawActors(context, camera, actors, options) {
  const indexes = inView(actors, camera, options).filter((index) => actors.id[index] !== options.omitted);
  for (let kind = KINDS.length - 1; kind >= 0; kind--) {
    drawKind(context, camera, actors, indexes, kind, indexes.length <= DETAILED_MAX);
  }
  const size = bodyPixels(camera);
  const marked = indexes.filter((index) => actors.blame[index] || actors.gates[index] || actors.unseen[index]).slice(0, RINGS_MAX);
  for (const index of marked) {
    const [pixel, blame, gates] = [pixelOf(actors, index, camera), actors.blame[index], actors.gates[index]];
    if (blame) drawRing(context, pixel, size + 2.5, blame & VIOLATED ? INK.violation : INK.correction);
    if (gates && !(gates & DEAD)) drawRing(context, pixel, size + (blame ? 5.5 : 2.5), INK.gate);
    if (!actors.unseen[index]) continue;
    context.setLineDash([3, 3]);
    drawRing(context, pixel, size + 4, INK.unseen, 1.5);
    context.setLineDash([]);
  }
  const chosen = indexes.filter((index) => actors.id[index] === options.chosen);
  const near = camera.scale >= (indexes.length <= FEW_MAX ? FEW_NAMES_SCALE_MIN : NAMES_SCALE_MIN);
  const others = near ? [...marked, ...indexes] : marked;
  drawNames(context, camera, actors, options.names ? [...chosen, ...others] : chosen, options.gateNames);
}
