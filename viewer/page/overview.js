// Every zone and instance of a live server, as cards over the map.

import { byId, counted, freshContext, make, setText, syncList } from "./dom.js";
import { fetchList, keepDoing } from "./lists.js";
import { KINDS } from "./palette.js";
import { CHUNK_CM } from "./truestep-client.js";

const REFRESH_MS = 1000;
const GROUPS = {
  "zones-played": (zone) => !zone.instance && zone.players > 0,
  "zones-instances": (zone) => zone.instance,
  "zones-empty": (zone) => !zone.instance && !zone.players,
};

/** The map's outline, and some of its players. */
function drawPlan(canvas, { chunks: [columns, rows], dots }) {
  const { context, width, height } = freshContext(canvas);
  const scale = Math.min(width / columns, height / rows) / CHUNK_CM;
  const [across, down] = [columns, rows].map((count) => count * CHUNK_CM * scale);
  context.translate((width - across) / 2, (height - down) / 2);
  context.fillStyle = dots.length ? "#31503a" : "#2b3644";
  context.fillRect(0, 0, across, down);
  context.fillStyle = KINDS[0].colour;
  for (const [x, y] of dots) context.fillRect(x * scale - 1, y * scale - 1, 2.5, 2.5);
}

function fillCard(item, zone, shown) {
  const [plan, { children: [name, figures, more, blame] }] = item.firstChild.children;
  const { instance } = zone;
  const notes = [instance && `from ${instance.opened_by}`, instance?.closing && "closing", zone.asleep && "asleep", zone.worker && `worker ${zone.worker}`];
  setText(name, zone.name);
  setText(figures, `${counted(zone.players, "player")} · ${counted(zone.actors, "actor")}`);
  setText(more, notes.filter(Boolean).join(" · "));
  setText(blame, zone.violations ? counted(zone.violations, "violation") : "");
  item.classList.toggle("marked", zone.name === shown);
  const drawn = String([zone.dots, devicePixelRatio]);
  if (plan.dataset.drawn !== drawn) drawPlan(plan, zone);
  plan.dataset.drawn = drawn;
}

export class Overview {
  #zones = [];
  #refresh = keepDoing(() => this.#fetch(), REFRESH_MS);
  #shown;
  #visit;

  /** `shown()` gives the zone on the map, and `visit(zone)` is told which was picked. */
  constructor(shown, visit) {
    this.#shown = shown;
    this.#visit = visit;
    byId("zones").onclick = () => this.toggle(!this.isOpen);
    byId("overview-close").onclick = () => this.toggle(false);
    byId("zone-filter").oninput = () => this.#show();
    byId("zone-filter").onkeydown = (event) => event.key === "Enter" && byId("overview").querySelector(".zone")?.click();
  }

  get isOpen() {
    return !byId("overview").hidden;
  }

  toggle(open) {
    if (open === this.isOpen) return;
    byId("overview").hidden = !open;
    byId("zones").setAttribute("aria-expanded", open);
    byId("zone-filter").value = "";
    // On a phone, a field that has the focus brings up a keyboard over the cards.
    byId(open && matchMedia("(pointer: fine)").matches ? "zone-filter" : "map").focus();
    if (!open) return;
    this.#show();
    this.#refresh();
  }

  async #fetch() {
    const list = this.isOpen && (await fetchList("zones"));
    if (!list || !this.isOpen) return;
    this.#zones = list.rows;
    const instances = list.rows.filter((zone) => zone.instance).length;
    const players = list.rows.reduce((sum, zone) => sum + zone.players, 0);
    const totals = [counted(list.rows.length - instances, "zone"), instances && counted(instances, "instance"), counted(players, "player")];
    setText(byId("zone-totals"), totals.filter(Boolean).join(" · "));
    setText(byId("zones-note"), list.note ?? "");
    this.#show();
  }

  #show() {
    const wanted = byId("zone-filter").value.trim().toLowerCase();
    const zones = new Map(this.#zones.filter(({ name }) => name.toLowerCase().includes(wanted)).map((zone) => [zone.name, zone]));
    for (const [id, belongs] of Object.entries(GROUPS)) {
      const names = [...zones.values()].filter(belongs).map((zone) => zone.name);
      byId(id).parentElement.hidden = !names.length;
      syncList(byId(id), names, (name) => this.#card(name), (item, name) => fillCard(item, zones.get(name), this.#shown()));
    }
  }

  #card(name) {
    const words = make("span", "", make("bdi"), make("span", "figure"), make("span", "quiet"), make("span", "bad figure"));
    const button = make("button", "zone", make("canvas"), words);
    button.onclick = () => {
      this.toggle(false);
      this.#visit(name);
    };
    return make("li", "", button);
  }
}
