// The list of refusals, in which one player's like refusals are one entry.
// A live server's has the latest, newest first. A recording's has those of the whole file.

import { byId, formatCount, formatTime, inWords, make, setText, syncList } from "./dom.js";

const ENTRIES_MAX = 40;

const keyOf = ({ name, actor, reason }) => `${reason} ${name || `#${actor}`}`;

function tallyInWords({ count, utc_ms: firstMs, last_utc_ms: lastMs }) {
  return count > 1 ? `From ${formatTime(firstMs)} to ${formatTime(lastMs)}` : "";
}

export class Log {
  /** By player and reason, in the opposite order to the list's. */
  #entries = new Map();
  #order = [];
  #marked = "";
  #stale = false;
  #pointedAt = false;
  #isRecording = false;
  #visit;

  /** `visit(refusal)` is told of a click. */
  constructor(visit) {
    this.#visit = visit;
    // A finger leaves `:hover` behind it, so only a mouse holds the list still.
    byId("log").onpointerenter = (event) => (this.#pointedAt = event.pointerType === "mouse");
    byId("log").onpointerleave = () => (this.#pointedAt = false);
  }

  enter({ timeline }) {
    const entries = (timeline?.tallies ?? []).map((tally) => ({ ...tally, utcMs: tally.utc_ms, sentence: tallyInWords(tally) }));
    this.#entries = new Map(entries.toReversed().map((entry) => [keyOf(entry), entry]));
    this.#isRecording = Boolean(timeline);
    this.#order = [];
    this.#stale = true;
    setText(byId("no-refusals"), timeline ? "None in this recording." : "None in this zone so far.");
    setText(byId("more-refusals"), timeline?.more_tallies ? `${formatCount(timeline.more_tallies)} rarer entries are left out.` : "");
  }

  add(frame) {
    for (const refusal of this.#isRecording ? [] : frame.refusals) {
      const key = keyOf(refusal);
      const count = (this.#entries.get(key)?.count ?? 0) + (refusal.count ?? 1);
      this.#entries.delete(key);
      this.#entries.set(key, { ...refusal, count, utcMs: frame.utc_ms - (frame.now_ms - refusal.now_ms) });
      if (this.#entries.size > ENTRIES_MAX) this.#entries.delete([...this.#entries.keys()].find((each) => each !== this.#marked));
      this.#stale = true;
    }
    if (this.#stale) this.#show();
  }

  /** Set off the entry of the refusal that the map shows, if any. */
  mark(refusal) {
    this.#marked = refusal?.reason ? keyOf(refusal) : "";
    this.#show();
  }

  /** Under the mouse, entries keep their places and new ones go last, so that it can be clicked. */
  #show() {
    const latest = [...this.#entries.keys()].reverse();
    const held = this.#pointedAt ? this.#order.filter((key) => this.#entries.has(key)) : [];
    this.#order = [...new Set([...held, ...latest])];
    this.#stale = this.#pointedAt && !this.#isRecording;
    byId("no-refusals").hidden = latest.length > 0;
    setText(byId("refusal-count"), latest.length ? String(latest.length) : "");
    this.#keepingMarkInSight(() => syncList(byId("refusals"), this.#order, (key) => this.#item(key), (item, key) => this.#fill(item, key)));
  }

  #keepingMarkInSight(change) {
    const [panel, item] = [byId("log"), byId("refusals").querySelector(".marked")];
    const overhang = () => item.getBoundingClientRect().bottom - panel.getBoundingClientRect().bottom;
    const wasInSight = item && overhang() <= 1;
    change();
    if (wasInSight && overhang() > 0) panel.scrollTop += Math.ceil(overhang());
  }

  #item(key) {
    const head = make("span", "head", make("bdi"), make("span"), make("time", "quiet figure"));
    const button = make("button", "entry", head, make("span", "quiet"));
    button.onclick = () => this.#visit(this.#entries.get(key));
    return make("li", "", button);
  }

  #fill(item, key) {
    const entry = this.#entries.get(key);
    const [head, sentence] = item.firstChild.children;
    const [name, reason, time] = head.children;
    setText(name, entry.name || `#${entry.actor}`);
    setText(reason, inWords(entry.reason) + (entry.count > 1 ? ` ×${formatCount(entry.count)}` : ""));
    setText(time, formatTime(entry.utcMs));
    setText(sentence, entry.sentence);
    reason.className = entry.violation ? "bad" : "warn";
    item.classList.toggle("marked", key === this.#marked);
  }
}
