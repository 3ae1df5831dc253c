// The last minute of tick time, players and traffic, a point for each half second of the world's.

import { byId, formatCount, freshContext, make, setText } from "./dom.js";

const POINT_MS = 500;
const POINTS = 120;
const POINTS_MIN = 19;
/** Keeps the line below the label of the scale. */
const HEADROOM = 1.35;

const formatBytes = (bytes) => (bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB/s` : `${(bytes / 1e6).toFixed(2)} MB/s`);

/** The least of 1, 2, 5, 10, 20... that is above a value. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 0.1)));
  return [2, 5, 10].map((lead) => lead * power).find((round) => round > value);
}

class Chart {
  values = [];
  #figure = make("b", "figure");
  #canvas = make("canvas");

  constructor(title, colour, format) {
    Object.assign(this, { colour, format });
    this.element = make("div", "chart", make("div", "", make("h3", "", title), this.#figure), this.#canvas);
  }

  add(value) {
    this.values = [...this.values, value].slice(-POINTS);
  }

  draw() {
    const { context, width, height } = freshContext(this.#canvas);
    setText(this.#figure, this.values.length ? this.format(this.values.at(-1)) : "");
    if (!this.values.length) return;
    const top = ceiling(HEADROOM * Math.max(...this.values));
    const stride = width / (Math.max(this.values.length, POINTS_MIN) - 1);
    const left = width - (this.values.length - 1) * stride;
    context.beginPath();
    this.values.forEach((value, at) => context.lineTo(left + at * stride, 1 + (height - 2) * (1 - value / top)));
    context.strokeStyle = this.colour;
    context.lineWidth = 1.5;
    context.lineJoin = "round";
    context.stroke();
    context.lineTo(width, height);
    context.lineTo(left, height);
    context.fillStyle = `${this.colour}24`;
    context.fill();
    context.fillStyle = "#93a1b3";
    context.font = "10px system-ui, sans-serif";
    context.fillText(this.format(top), 0, 9);
  }
}

export class Charts {
  #charts;
  #since = null;
  #worstMs = 0;

  constructor(scene) {
    this.#charts = {
      work: new Chart(scene.timeline ? "Longest tick gap" : "Longest tick", "#5ddc9a", (ms) => `${ms.toFixed(ms < 10 ? 2 : 0)} ms`),
      players: new Chart("Players", "#5fd0ff", formatCount),
      packets: new Chart("Packets in", "#ffc14d", (rate) => `${formatCount(rate)}/s`),
      ...(scene.timeline ? {} : { sent: new Chart("Traffic out", "#c792ff", formatBytes) }),
    };
    byId("charts").replaceChildren(...Object.values(this.#charts).map((chart) => chart.element));
  }

  /** A frame's `load` is samples of running totals, each with the worst tick since the last. */
  add({ load, jumped }) {
    const charts = Object.values(this.#charts);
    if (jumped) {
      for (const chart of charts) chart.values = [];
      this.#since = null;
    }
    const points = load.filter((sample) => this.#take(sample));
    if (jumped || points.length) for (const chart of charts) chart.draw();
  }

  /** Returns whether the sample has completed a point. */
  #take(sample) {
    const since = (this.#since ??= sample);
    const passedMs = sample.now_ms - since.now_ms;
    this.#worstMs = Math.max(this.#worstMs, sample.tick_ms);
    if (passedMs < POINT_MS) return false;
    const rateOf = (total) => ((sample[total] - since[total]) * 1000) / passedMs;
    this.#charts.work.add(this.#worstMs);
    this.#charts.players.add(sample.players);
    this.#charts.packets.add(rateOf("packets"));
    this.#charts.sent?.add(rateOf("sent_bytes"));
    this.#since = sample;
    this.#worstMs = 0;
    return true;
  }
}
