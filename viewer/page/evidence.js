// What explains a verdict on the map: recent refusals, and the chosen actor's two paths.

import { drawLabel, drawRing } from "./actors.js";
import { inWords } from "./dom.js";
import { INK } from "./palette.js";

const FADE_S = 4;
const FLASHES_MAX = 200;
const CAPTIONS_MAX = 6;

export function drawLine(context, pixels, colour, width, dashes = []) {
  context.beginPath();
  for (const pixel of pixels) context.lineTo(...pixel);
  context.setLineDash(dashes);
  context.lineJoin = "round";
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke();
  context.setLineDash([]);
}

function drawCross(context, [x, y], colour) {
  for (const side of [-4, 4]) drawLine(context, [[x - 4, y - side], [x + 4, y + side]], colour, 2);
}

/** A refusal or a finding that stays on the map. A finding has a track and no claim. */
export function drawMark(context, camera, { track, claim, reason, violation }) {
  const colour = violation ? INK.violation : INK.correction;
  const [from, to] = [track, claim ?? track].map((point) => camera.toScreen(point));
  const [above, below] = from[1] <= to[1] ? [-34, 24] : [36, -14];
  if (claim) {
    drawLine(context, [from, to], INK.outline, 4.5);
    drawLine(context, [from, to], colour, 2);
    drawCross(context, to, colour);
    drawLabel(context, `claim: ${inWords(reason)}`, [to[0], to[1] + below], "#ffd6da");
  }
  drawRing(context, from, 20, colour);
  drawRing(context, from, 1.5, colour, 3);
  drawLabel(context, claim ? "track" : "here", [from[0], from[1] + above], "#ffd6da");
}

export class Evidence {
  /** Rows of tick, x and y. A claim also says what became of it. */
  path = [];
  claims = [];
  #refusals = [];
  #goal = null;
  #scene;

  constructor(scene) {
    this.#scene = scene;
  }

  add({ trail, refusals, tick, jumped, inspected }) {
    const recent = (rows, more) => [...(trail.fresh ? [] : rows), ...more].filter(([at]) => at > tick - this.#scene.trail_ticks);
    this.path = recent(this.path, trail.path);
    this.claims = recent(this.claims, trail.claims);
    this.#refusals = [...(jumped ? [] : this.#refusals), ...refusals].slice(-FLASHES_MAX);
    this.#goal = inspected?.goal;
  }

  /** Up to the tick on show. `point` is where the chosen actor is drawn, if it is. */
  drawTrail(context, camera, tick, point) {
    const pixelsOf = (rows) => rows.filter(([at]) => at <= tick).map(([, x, y]) => camera.toScreen([x, y]));
    const here = point ? [camera.toScreen(point)] : [];
    const path = [...pixelsOf(this.path), ...here];
    drawLine(context, pixelsOf(this.claims), INK.claim, 1.2, [5, 4]);
    drawLine(context, path, "#0b0f1480", 4.5);
    drawLine(context, path, INK.server, 2);
    if (point && this.#goal) drawLine(context, [...here, camera.toScreen(this.#goal)], "#ffffff90", 1, [2, 4]);
    const claims = (outcome) => pixelsOf(this.claims.filter((claim) => claim[3] === outcome));
    for (const pixel of claims("accepted")) drawRing(context, pixel, 1.2, INK.claim, 2.4);
    for (const pixel of claims("dropped")) drawRing(context, pixel, 3.5, INK.dropped, 1.5);
    for (const pixel of claims("refused")) drawCross(context, pixel, INK.violation);
  }

  /** Each actor's latest is a ripple at the server's position, joined to a cross at the claim. */
  drawRefusals(context, camera, tick, mark) {
    const seen = new Set();
    for (const refusal of this.#refusals.toReversed()) {
      const age = (tick - refusal.tick) / this.#scene.tick_hz / FADE_S;
      if (age < 0 || age >= 1 || seen.has(refusal.actor)) continue;
      seen.add(refusal.actor);
      if (refusal.tick === mark?.tick && refusal.actor === mark.actor) continue;
      const colour = refusal.violation ? INK.violation : INK.correction;
      const [track, claim] = [camera.toScreen(refusal.track), camera.toScreen(refusal.claim)];
      context.globalAlpha = 1 - age;
      drawRing(context, track, 12 + 26 * Math.sqrt(age), colour);
      drawLine(context, [track, claim], colour, 2);
      drawCross(context, claim, colour);
      if (seen.size <= CAPTIONS_MAX) drawLabel(context, inWords(refusal.reason), [claim[0], claim[1] + 24], "#ffd6da");
    }
    context.globalAlpha = 1;
  }
}
