// The list of suspects, the worst first. It is asked for only while it is on show.

import { byId, formatTime, make, setText, syncList } from "./dom.js";
import { fetchList, keepDoing } from "./lists.js";

const REFRESH_MS = 2000;

/** `on` has `visit(name)` and `finding(name, finding)`. Returns what refreshes the list at once. */
export function watchSuspects(on) {
  let suspects = new Map();

  const makeFinding = (name, at) => {
    const button = make("button", "entry", make("span"), make("span", "quiet figure"));
    button.onclick = () => on.finding(name, suspects.get(name).findings[at]);
    return make("li", "", button);
  };
  const fillFinding = (item, finding) => {
    const [text, where] = item.firstChild.children;
    setText(text, finding.text);
    setText(where, `${formatTime(finding.utc_ms)} in ${finding.zone}`);
  };
  const makeSuspect = (name) => {
    const button = make("button", "name", make("bdi", "", name));
    button.title = "Follow this player";
    button.onclick = () => on.visit(name);
    return make("li", "", make("div", "head", button, make("span", "quiet figure")), make("ul"));
  };
  const fillSuspect = (item, name) => {
    const { violations, findings } = suspects.get(name);
    setText(item.firstChild.lastChild, violations === 1 ? "1 violation" : `${violations || "no"} violations`);
    syncList(item.lastChild, [...findings.keys()], (at) => makeFinding(name, at), (each, at) => fillFinding(each, findings[at]));
  };

  return keepDoing(async () => {
    const list = byId("suspects").checkVisibility() && (await fetchList("suspects"));
    if (!list) return false;
    suspects = new Map(list.rows.map((row) => [row.name, row]));
    syncList(byId("ranking"), [...suspects.keys()], makeSuspect, fillSuspect);
    setText(byId("suspects-note"), list.note || (suspects.size ? "" : "Nobody is under suspicion. Lag is left out."));
    return list.more;
  }, REFRESH_MS);
}
