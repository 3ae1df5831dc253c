// Every colour on the map, and the key that explains them.

import { byId, make } from "./dom.js";

export const GROUND = {
  lowGrass: [62, 98, 66],
  highGrass: [118, 130, 84],
  safe: [112, 106, 88],
  lowRock: [50, 51, 58],
  highRock: [116, 114, 116],
  shallow: [48, 100, 142],
  deep: [24, 54, 98],
  wadeable: [78, 136, 150],
  blocked: [230, 60, 70],
};

export const INK = {
  outline: "#0b0f14",
  floor: "#b58750",
  shape: "#2b2224",
  shapeEdge: "#c9a08c",
  gate: "#c792ff",
  violation: "#ff4d5e",
  correction: "#ffc14d",
  server: "#ffffff",
  claim: "#ffe066",
  dropped: "#c3ccd8",
  own: "#5ddc9a",
  unseen: "#e8f4ff",
  area: "#6ff0dc",
  route: "#ffb385",
};

/** By the simulation's number for each kind. */
export const KINDS = [
  { name: "player", colour: "#5fd0ff" },
  { name: "monster", colour: "#f0925a" },
  { name: "npc", colour: "#b6e388" },
  { name: "stone", colour: "#cfd6e0" },
  { name: "door", colour: "#e0c9a0" },
];

export function fillKey() {
  const rgb = (colour) => `rgb(${colour})`;
  /** Each entry's last part is the shape of its swatch. */
  const groups = {
    Actors: [
      ...KINDS.map(({ name, colour }) => [name, colour, "disc"]),
      ["under a gate", INK.gate, "ring"],
      ["has violations", INK.violation, "ring"],
      ["corrected for lag", INK.correction, "ring"],
      ["hidden, or other layers", INK.unseen, "ring dashed"],
      ["route", INK.route, "line dashed"],
    ],
    "A refusal (amber if for lag)": [
      ["track: where the server had the player", INK.violation, "target wide"],
      ["claim: the point that was refused", INK.violation, "cross wide"],
    ],
    "The chosen actor": [
      ["server's path", INK.server, "line"],
      ["claimed path", INK.claim, "line dashed"],
      ["accepted claim", INK.claim, "dot"],
      ["stale claim", INK.dropped, "ring"],
      ["refused claim", INK.violation, "cross"],
      ["way to its destination", INK.server, "line dotted"],
    ],
    Ground: [
      ["open", rgb(GROUND.lowGrass)],
      ["blocked", rgb(GROUND.lowRock)],
      ["safe zone", rgb(GROUND.safe)],
      ["floor", INK.floor],
      ["deep water", rgb(GROUND.shallow)],
      ["wadeable", rgb(GROUND.wadeable)],
      ["solid shape", INK.shapeEdge],
      ["area or warp", INK.area, "ring"],
    ],
  };
  for (const [title, entries] of Object.entries(groups)) {
    const items = entries.map(([name, colour, shape]) => {
      const swatch = make("i");
      swatch.style.color = colour;
      return make("li", shape, swatch, name);
    });
    byId("key").append(make("h3", "", title), make("ul", "", ...items));
  }
}
