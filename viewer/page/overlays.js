// What a game adds to the map: its areas, the routes that actors walk, and what a guard covers.

import { drawLabel, drawRing } from "./actors.js";
import { drawLine } from "./evidence.js";
import { INK } from "./palette.js";

const LABELLED_PIXELS_MIN = 16;
const ROUTES_SCALE_MIN = 0.015;

export function drawAreas(context, camera, areas, crowd) {
  for (const { name, bounds: [x0, y0, x1, y1], round, around, inside } of areas) {
    const origin = around ? crowd.pointOf(around) : [0, 0];
    if (!origin) continue;
    const [x, y] = camera.toScreen([origin[0] + (x0 + x1) / 2, origin[1] + (y0 + y1) / 2]);
    const [across, down] = [x1 - x0, y1 - y0].map((cm) => Math.max(3, (Math.abs(cm) * camera.scale) / 2));
    if (x + across < 0 || y + down < 0 || x - across > camera.width || y - down > camera.height) continue;
    context.beginPath();
    if (round) context.arc(x, y, across, 0, 2 * Math.PI);
    else context.rect(x - across, y - down, 2 * across, 2 * down);
    context.fillStyle = `${INK.area}22`;
    context.strokeStyle = INK.area;
    context.lineWidth = 1;
    context.fill();
    context.stroke();
    if (across >= LABELLED_PIXELS_MIN) drawLabel(context, inside ? `${name} · ${inside} inside` : name, [x, y + down + 13], INK.area);
  }
}

/** `routes` has each actor's corners, by id. Without `all`, only the chosen actor's is drawn. */
export function drawRoutes(context, camera, routes, crowd, { chosen, all }) {
  for (const [id, corners] of Object.entries(routes)) {
    const isChosen = Number(id) === chosen;
    const start = (isChosen || (all && camera.scale >= ROUTES_SCALE_MIN)) && crowd.pointOf(Number(id));
    if (!start || !corners.length) continue;
    const pixels = [start, ...corners].map((point) => camera.toScreen(point));
    const colour = isChosen ? INK.route : `${INK.route}a0`;
    drawLine(context, pixels, colour, isChosen ? 2 : 1.2, [6, 3]);
    drawRing(context, pixels.at(-1), 3, colour, 1.5);
  }
}

/** How far it sees, and how far from home it will go. */
export function drawGuard(context, camera, { sight_cm: sightCm, leash_cm: leashCm, home }, point) {
  const circles = [["sight", point, sightCm, []], ["leash", home, leashCm, [2, 5]]];
  for (const [name, middle, radiusCm, dashes] of circles) {
    const [[x, y], radius] = [camera.toScreen(middle), radiusCm * camera.scale];
    context.setLineDash(dashes);
    drawRing(context, [x, y], radius, `${INK.route}b0`, 1);
    context.setLineDash([]);
    if (radius >= LABELLED_PIXELS_MIN) drawLabel(context, name, [x, y - radius - 4], INK.route);
  }
}
