// Play mode's controls, and how the player is drawn.

import { bodyPixels, drawBody, drawLabel, drawRing } from "../actors.js";
import { columnsOf } from "../crowd.js";
import { byId, formatCount, inWords, isPressed, setPressed, setText } from "../dom.js";
import { INK } from "../palette.js";
import { Client, KINDS, bindKeyboard } from "../truestep-client.js";

const CHEAT_HASTE = 4;
const HELP = "Move with W, A, S and D, or click on the ground. Shift-click inspects.";
/** The heading of north, which is up. */
const NORTH_DEGREES = 180;
/** The figures of another reason may be a distance or a time. */
const IN_CM = ["too fast", "blocked", "gated"];

function say(text, tone = "") {
  setText(byId("answer"), text);
  byId("answer").className = tone;
}

export class PlayMode {
  client = null;
  #keys = 0;
  #unbindKeyboard;
  #stage;
  #play;
  #visit;
  #isChosen;

  /** `visit(zone, name)` is told where the player has come to be. `chosen()` gives the chosen player's name. */
  constructor(stage, visit, chosen) {
    this.#isChosen = () => chosen() === this.client.zone.playerName;
    this.#stage = stage;
    this.#visit = visit;
    byId("login-name").value = `guest${Math.floor(Math.random() * 9000) + 1000}`;
    byId("join").onclick = () => (this.client ? this.leave() : this.#play.demo ? this.#join() : this.#ask(""));
    byId("login-cancel").onclick = () => (byId("login").hidden = true);
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      this.#join();
    };
    byId("sleep").onclick = () => this.client.send("demo.sleep");
    byId("cheat").onclick = () => this.#cheat(!isPressed(byId("cheat")));
  }

  get actor() {
    return this.client.zone.playerId;
  }

  /** `play` says how to join, if the server can be joined. */
  offer(play) {
    this.#play = play;
    byId("join").hidden = !play && !this.client;
    byId("sleep").hidden = byId("cheat").hidden = !play?.demo;
  }

  /** What was said of an outage, once that is over or has been read. */
  forgetProblem() {
    for (const id of ["login-problem", "ended"]) setText(byId(id), "");
  }

  leave() {
    this.client?.close();
  }

  update() {
    const { client } = this;
    client.update();
    this.#followKeys();
    const figures = [`${client.pingMs ?? "?"} ms ping`, `${client.terrain.chunks.size} chunks`];
    setText(byId("play-figures"), [...figures, `${client.corrections} corrections`].join(" · "));
  }

  click(point) {
    this.client.player.click(...point);
  }

  pointIfChosen() {
    return this.#isChosen() && this.client.ready ? this.#point() : null;
  }

  /** Where the player believes it is. */
  #point() {
    const { x, y } = this.client.player.pose;
    return [x, y];
  }

  /** The client's own chunks and actors, if the user wants to see no more, or its zone is not the one on show. */
  knowledge() {
    if (!byId("blinkers").checked && this.client.zone.name === this.#stage.scene.zone) return null;
    const maskOf = (gates) => gates.reduce((mask, gate) => mask | (1 << this.#stage.scene.gates.indexOf(inWords(gate))), 0);
    const actors = Array.from(this.client.others.values(), ({ id, name, kind, gates, radiusCm, pose }) => {
      const heading = (pose.headingDegrees * 256) / 360;
      return { ...pose, id, name, heading, kind: KINDS.indexOf(kind), gates: maskOf(gates), radius: radiusCm };
    });
    return { chunks: this.client.terrain.chunks, actors: columnsOf(actors) };
  }

  draw(context, camera) {
    const { player, zone, ready } = this.client;
    if (!ready) return;
    const [pixel, size] = [camera.toScreen(this.#point()), bodyPixels(camera) + 1];
    drawRing(context, pixel, zone.viewCm * camera.scale, `${INK.own}70`, 1);
    if (player.goal) drawRing(context, camera.toScreen(player.goal), 5, INK.own);
    drawBody(context, pixel, size, player.pose.headingDegrees / 360, INK.own);
    if (player.gates.length) drawRing(context, pixel, size + 3, INK.gate);
    drawLabel(context, [zone.playerName, ...player.gates.map(inWords)].join(" · "), [pixel[0], pixel[1] - size - 10], INK.own);
  }

  #ask(problem) {
    setText(byId("login-problem"), problem);
    byId("login").hidden = false;
    byId("login-name").focus();
  }

  #join() {
    const [play, { zone }] = [this.#play, this.#stage.scene];
    const login = { name: byId("login-name").value, token: byId("login-token").value.trim(), zone, reconnectS: 0 };
    const url = play.url ?? `${play.scheme}://${location.hostname}:${play.port}/`;
    byId("login").hidden = true;
    this.forgetProblem();
    try {
      this.client = new Client(url, login);
    } catch (error) {
      return this.#ask(error.message);
    }
    Object.assign(this.client.player, { cameraDegrees: NORTH_DEGREES, cameraFollows: false });
    this.#unbindKeyboard = bindKeyboard(this.client.player);
    this.client.on("joined", () => this.#joined());
    this.client.on("change", (change) => this.#changed(change));
    this.client.on("closed", (why) => this.#ended(why));
    this.client.connect().catch(() => {}); // `closed` says why
    setText(byId("join"), "Leave");
  }

  #joined() {
    this.#stage.player = this;
    this.#cheat(false);
    this.#visit(this.client.zone.name, this.client.zone.playerName);
    byId("playing").hidden = false;
    byId("map").focus();
  }

  #changed({ cause, gates, refusal }) {
    if (refusal) {
      const { reason, measured, limit } = refusal;
      const unit = IN_CM.includes(reason) ? " cm" : "";
      const figures = `${formatCount(measured)}${unit} measured against a limit of ${formatCount(limit)}${unit}`;
      say(`The server pulled you back: ${reason}, ${figures}.`, "bad");
    } else if (gates.length) say(`The server holds you: ${gates.map(inWords).join(", ")}. Keys do not move you.`, "warn");
    else if (cause === "gates") say("You are free to move again.", "good");
  }

  /** Only a failure to join brings the form back: a player's fingers may be on the keys. */
  #ended({ reason, detail }) {
    const hasPlayed = Boolean(this.#stage.player);
    this.client = this.#stage.player = null;
    this.#unbindKeyboard();
    this.#stage.redraw();
    byId("playing").hidden = true;
    setText(byId("join"), "Play");
    if (reason === "left") return;
    const problem = `Not playing: ${detail || reason}.`;
    if (hasPlayed) setText(byId("ended"), problem);
    else this.#ask(problem);
  }

  #cheat(on) {
    this.client.player.throttle = on ? CHEAT_HASTE : 1;
    setPressed(byId("cheat"), on);
    say(on ? `Your client now runs at ${CHEAT_HASTE} times its speed. Move, and watch the server's answer.` : HELP, on ? "warn" : "");
  }

  /** A key that moves the player brings the camera back to it. */
  #followKeys() {
    const pressed = this.client.player.keys & ~this.#keys;
    this.#keys = this.client.player.keys;
    if (!pressed) return;
    const { name, playerName } = this.client.zone;
    const isAway = this.#isChosen() ? !this.#stage.following : !this.#stage.chosen;
    if (isAway) this.#visit(name, playerName);
  }
}
