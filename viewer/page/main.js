// Joins the parts: frames from the feed go to each panel, and the controls change what is asked for.

import { readAddress, writeAddress } from "./address.js";
import { Charts } from "./charts.js";
import { byId, counted, formatCount, formatTime, inWords, isShortcut, isTyping, setPressed, setText } from "./dom.js";
import { Feed, hasToken, rememberToken } from "./feed.js";
import { showInspector } from "./inspector.js";
import { fetchList, keepDoing } from "./lists.js";
import { Log } from "./log.js";
import { Overview } from "./overview.js";
import { fillKey } from "./palette.js";
import { PlayMode } from "./play/mode.js";
import { watchSearch } from "./search.js";
import { Stage } from "./stage.js";
import { PATIENCE_MS, showHealth, showStatus, showTrouble } from "./status.js";
import { watchSuspects } from "./suspects.js";
import { Timeline, choiceOf } from "./timeline.js";

const ZOOM_STEP = 1.8;
/** Browsers limit how often a page may change its address. */
const ADDRESS_MS = 500;
/** A followed player who is not in the zone is looked for this often. */
const PURSUIT_MS = 400;
const NOBODY = { player: "", actor: 0, serial: 0 };

export const feed = new Feed({ frame: takeFrame, lost, locked });
export const stage = new Stage((actor) => {
  choose({ actor });
  if (actor) openTab("inspector");
});
export const playMode = new PlayMode(stage, (zone, player) => {
  feed.wish.zone = zone;
  visit({ player });
}, () => feed.wish.player);
const timeline = new Timeline(feed, visit);
const log = new Log(visitRefusal);
const overview = new Overview(() => stage.scene?.zone, visitZone);
const refreshSuspects = watchSuspects({ visit: (player) => seekOut({ player }), finding: visitFinding });
const pursueNow = keepDoing(pursue, PURSUIT_MS);
let start = readAddress();
let charts = null;
let latestTick = 0;
let wasOffline = false;

const isSomebody = ({ player, actor }) => Boolean(player || actor);

/** A player by name, or an actor by id. The next frame says who that is, in a form that stays true. */
function choose(choice) {
  stage.chosen = choice.actor ?? 0;
  stage.following &&= isSomebody(choice);
  stage.redraw();
  feed.want({ ...NOBODY, ...choice });
}

function visit(choice) {
  showMark(null);
  choose(choice);
  if (isSomebody(choice)) stage.approach();
}

async function whereabouts(player) {
  const list = await fetchList("players", player);
  return feed.wish.player === player && list?.rows.find((row) => row.name === player);
}

/** Follow somebody, in whichever zone or at whatever time that takes. */
async function seekOut(choice) {
  overview.toggle(false);
  visit(choice);
  openTab("inspector");
  if (!timeline.recording) return pursueNow();
  const found = choice.player && (await whereabouts(choice.player));
  if (found) timeline.toStay(found.stays, choice);
}

async function pursue() {
  const isWanted = () => stage.scene && !timeline.recording && feed.wish.player && !stage.chosen && !stage.mark && !playMode.client;
  const found = isWanted() && (await whereabouts(feed.wish.player));
  if (found && isWanted()) feed.want({ zone: found.zone });
}

function visitZone(zone) {
  if (zone !== stage.scene.zone) playMode.leave();
  feed.wish.zone = zone;
  visit(NOBODY);
}

/** A refusal or a finding, on the map and in a card. Null takes it away. */
function showMark(mark) {
  byId("mark").hidden = !mark;
  if (mark) {
    setText(byId("mark-name"), mark.name || `#${mark.actor}`);
    setText(byId("mark-reason"), mark.reason ? inWords(mark.reason) : mark.kind);
    setText(byId("mark-time"), `${formatTime(mark.utcMs)} · tick ${formatCount(mark.tick)}`);
    setText(byId("mark-text"), mark.sentence);
    setText(byId("mark-command"), mark.command ?? "");
    byId("mark-reason").className = mark.violation ? "bad" : "warn";
    byId("mark-follow").hidden = Boolean(timeline.recording) || !mark.name;
  }
  stage.show(mark);
  log.mark(mark);
}

/** On a live server the place is shown, wherever its player has gone since. */
function visitPast(mark) {
  overview.toggle(false);
  feed.wish.zone = mark.zone;
  stage.following = false;
  choose(mark.name ? { player: mark.name } : NOBODY);
  showMark(mark);
}

function visitRefusal(refusal) {
  if (timeline.recording) timeline.show(refusal.tick, choiceOf(refusal.name, refusal.actor));
  else visitPast({ ...refusal, zone: stage.scene.zone });
}

function visitFinding(name, finding) {
  const mark = { ...finding, name, track: finding.place, sentence: finding.text, utcMs: finding.utc_ms, violation: true };
  if (!timeline.recording) return visitPast(mark);
  timeline.show(finding.tick, choiceOf(name, finding.actor));
  showMark(mark);
}

/** In a recording a mark belongs to its tick, and a pause on the chosen player's refusal makes one. */
function markTick({ refusals, tick, chosen, utc_ms: utcMs }) {
  const refusal = !timeline.playing && refusals.find((each) => each.tick === tick && each.actor === chosen);
  if (refusal) showMark({ ...refusal, utcMs, zone: stage.scene.zone });
  else if (stage.mark && stage.mark.tick !== tick) showMark(null);
}

/** Where there is room for the inspector beside a list, its tab changes nothing that shows. */
function openTab(name) {
  const { dataset } = byId("side");
  dataset.tab = name;
  if (name !== "inspector") dataset.list = name;
  for (const tab of byId("tabs").children) setPressed(tab, tab.value === (byId("inspector-tab").checkVisibility() ? name : dataset.list));
  refreshSuspects();
}

function lost(reason) {
  showTrouble("offline", `The server cannot be reached${reason ? `: ${reason.trim().replace(/\.$/, "")}` : ""}. Trying again.`);
  wasOffline = true;
  if (timeline.recording) feed.wish.seek = latestTick;
}

function locked() {
  showStatus("locked", "warn");
  setText(byId("notice"), "");
  setText(byId("door-problem"), hasToken() ? "That token is wrong." : "");
  byId("door").hidden = false;
  byId("token").select();
  byId("token").focus();
}

function enter(scene) {
  charts = new Charts(scene);
  timeline.enter(scene);
  stage.enter(scene);
  log.enter(scene);
  document.title = `${scene.timeline?.file ?? scene.zone} · Truestep`;
  const damage = scene.timeline?.damaged && "damaged, so some ticks are missing";
  setText(byId("place"), [...new Set([damage, scene.timeline?.file, scene.zone, scene.map])].filter(Boolean).join(" · "));
  byId("zones").hidden = Boolean(scene.timeline);
  if (start) goTo(start);
  start = null;
}

function goTo({ choice, tick }) {
  if (timeline.recording && tick !== null) return timeline.show(tick, choice);
  visit(choice);
  if (timeline.recording) timeline.play(true);
}

function takeFrame(frame) {
  if (frame.idle) return showTrouble("waiting", frame.idle);
  if (wasOffline) playMode.forgetProblem();
  wasOffline = false;
  if (frame.scene) enter(frame.scene);
  latestTick = frame.tick;
  timeline.add(frame);
  stage.add(frame, Boolean(timeline.recording) && !timeline.playing);
  charts.add(frame);
  playMode.offer(frame.play);
  log.add(frame);
  if (timeline.settled && Object.keys(NOBODY).every((key) => frame.asked[key] === feed.wish[key])) takeChoice(frame);
  showHealth(frame, stage.scene);
  const actors = counted(stage.crowd.latest.id.length, "actor");
  setText(byId("clock"), `${formatTime(frame.utc_ms)} · tick ${formatCount(frame.tick)} · ${actors}`);
}

/** From a frame that answers the latest choice, and not an earlier one. */
function takeChoice(frame) {
  Object.assign(feed.wish, frame.choice);
  stage.chosen = frame.chosen;
  showInspector(frame, stage.scene);
  if (timeline.recording) markTick(frame);
}

/** Closes one thing: the one that is most in the way. */
function escape(event) {
  if (!byId("login").hidden) byId("login-cancel").click();
  else if (event.target === byId("search")) byId("map").focus();
  else if (overview.isOpen) overview.toggle(false);
  else if (byId("ended").textContent) playMode.forgetProblem();
  else if (stage.mark) showMark(null);
  else choose(NOBODY);
}

const COMMANDS = {
  "zoom-in": () => stage.zoom(ZOOM_STEP),
  "zoom-out": () => stage.zoom(1 / ZOOM_STEP),
  fit: () => {
    stage.following = false;
    stage.fit();
  },
  follow: () => {
    stage.following = (!stage.following || Boolean(stage.mark)) && isSomebody(feed.wish);
    showMark(null);
  },
  dismiss: () => visit(NOBODY),
  "to-stay": () => seekOut({ player: feed.wish.player }),
  "mark-follow": () => seekOut({ player: stage.mark.name }),
  "mark-close": () => showMark(null),
};
/** The button that each key presses, or the field that it goes to. */
const KEYS = {
  "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "fit", f: "follow", z: "zones", "/": "search",
  " ": "pause", ArrowLeft: "step-back", ArrowRight: "step", "[": "previous-mark", "]": "next-mark",
};

function takeKey(event) {
  if (event.key === "Escape") return escape(event);
  const control = byId(KEYS[event.key]);
  const ownKey = event.key === " " && event.target.matches("button, summary, [type=checkbox]");
  if (!control || ownKey || isTyping(event) || isShortcut(event) || control.closest("[hidden]")) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

for (const [id, command] of Object.entries(COMMANDS)) byId(id).onclick = command;
addEventListener("keydown", takeKey);
addEventListener("hashchange", () => location.reload());
addEventListener("resize", () => openTab(byId("side").dataset.tab));
for (const tab of byId("tabs").children) tab.onclick = () => openTab(tab.value);
byId("door").onsubmit = (event) => {
  event.preventDefault();
  rememberToken(byId("token").value.trim());
  byId("door").hidden = true;
  feed.connect();
};
setInterval(() => {
  const tick = timeline.recording && !timeline.playing && latestTick;
  const { zone, player, actor, serial } = feed.wish;
  if (stage.scene) writeAddress({ zone, player, actor, serial, tick });
  if (feed.waitedMs < PATIENCE_MS) return;
  const waited = `${Math.floor(feed.waitedMs / 1000)} s`;
  if (timeline.recording) showStatus(`seeking for ${waited}`, "warn");
  else showTrouble(`no answer for ${waited}`, "The server is not answering. This is its last picture.");
}, ADDRESS_MS);
watchSearch(() => stage.crowd, seekOut);
fillKey();
feed.wish.zone = start.zone;
feed.connect();
