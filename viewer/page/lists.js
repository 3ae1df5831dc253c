// Asking for the lists that do not come with frames: zones, players and suspects.

import { fetchWithToken } from "./feed.js";

const WAIT_MS = 10_000;
const HURRIED_MS = 50;

/** Its `rows`, perhaps with a `note` and `more`; or null if the server does not answer. */
export async function fetchList(topic, text = "") {
  try {
    const response = await fetchWithToken(`lists/${topic}?${new URLSearchParams({ text })}`, AbortSignal.timeout(WAIT_MS));
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

/** Calls `work` now and then, never twice at once, and sooner if it gives true. Returns what calls it now. */
export function keepDoing(work, restMs) {
  let [timer, busy] = [0, false];
  const run = async () => {
    if (busy) return;
    clearTimeout(timer);
    busy = true;
    let hurried = false;
    try {
      hurried = !document.hidden && (await work());
    } finally {
      busy = false;
      timer = setTimeout(run, hurried ? HURRIED_MS : restMs);
    }
  };
  timer = setTimeout(run, restMs);
  return run;
}
