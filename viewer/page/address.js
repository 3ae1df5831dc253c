// The address's fragment, which holds the zone, the player or actor, and a paused recording's tick.
// It never reaches a server. A token in it is taken out as the page opens.

import { rememberToken } from "./feed.js";

export function readAddress() {
  // A token may hold a plus sign, which is not a space here.
  const values = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  if (values.has("token")) {
    rememberToken(values.get("token"));
    history.replaceState(null, "", location.pathname);
  }
  const whole = (name, digits) => (new RegExp(`^\\d{1,${digits}}$`).test(values.get(name)) ? Number(values.get(name)) : null);
  const [zone, player] = ["zone", "player"].map((name) => (values.get(name) ?? "").slice(0, 64));
  const serial = values.get("serial") === "-1" ? -1 : whole("serial", 15) ?? 0;
  const choice = player ? { player } : { actor: whole("actor", 6) ?? 0, serial };
  return { zone, choice, tick: whole("tick", 15) };
}

export function writeAddress(values) {
  const fragment = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value))).replaceAll("+", "%20");
  if (fragment !== location.hash.slice(1)) history.replaceState(null, "", fragment ? `#${fragment}` : location.pathname);
}
