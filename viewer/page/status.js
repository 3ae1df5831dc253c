// The badge that says whether what is on show is current, and the notice over the map.

import { byId, setText } from "./dom.js";

/** A server that has not answered, or not ticked, for longer is not called live. */
export const PATIENCE_MS = 3000;

let [latestTick, tickedMs] = [null, 0];

export function showStatus(text, tone) {
  setText(byId("status"), text);
  byId("status").className = `pill ${tone}`;
}

/** Also greys the map, which no longer moves. */
export function showTrouble(status, notice) {
  showStatus(status, "bad");
  setText(byId("notice"), notice);
  document.body.classList.add("stale");
}

export function showHealth(frame, scene) {
  if (frame.tick !== latestTick) [latestTick, tickedMs] = [frame.tick, performance.now()];
  const stillMs = performance.now() - tickedMs;
  const { zone } = frame.asked;
  const stopped = !scene.timeline && stillMs > PATIENCE_MS;
  document.body.classList.remove("stale");
  setText(byId("notice"), zone && zone !== scene.zone ? `The zone ${zone} is not open here. This is ${scene.zone}.` : "");
  if (stopped) showStatus(`no tick for ${Math.floor(stillMs / 1000)} s`, "bad");
  else if (!scene.timeline) showStatus("live", "good");
  else showStatus(...(frame.in_sync ? ["replay, in sync", "good"] : ["replay, out of sync", "bad"]));
}
