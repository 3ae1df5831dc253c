// The map's canvas: what is drawn on it and in which order, and where the camera looks.

import { bodyPixels, drawActors, drawRing, pick } from "./actors.js";
import { Camera, watchGestures } from "./camera.js";
import { CHUNK_CM } from "./truestep-client.js";
import { Crowd } from "./crowd.js";
import { byId, freshContext, isPressed, setPressed, setText } from "./dom.js";
import { Evidence, drawMark } from "./evidence.js";
import { drawAreas, drawGuard, drawRoutes } from "./overlays.js";
import { INK } from "./palette.js";
import { Terrain, drawPlatforms } from "./terrain.js";

const CLOSE_SCALE = 0.12;
/** A mark's track and claim take at most this part of the map's width or height. */
const MARK_SHARE = 0.45;
const SCALE_BAR_PIXELS_MAX = 130;

export class Stage {
  camera = new Camera();
  crowd = new Crowd();
  scene = null;
  /** The id that the chosen actor has at present, or 0. */
  chosen = 0;
  /** The refusal or finding on show. While there is one, the camera follows nobody. */
  mark = null;
  areas = [];
  routes = {};
  /** Play mode, while the user is in it. */
  player = null;
  #canvas = byId("map");
  #layers = {};
  #platforms = [];
  #guard = null;
  #pointer = null;
  #dirty = true;
  #groundView = "";
  #drawnMs = 0;

  /** `choose(id)` is told of a click on an actor, or with 0 of one on the ground. */
  constructor(choose) {
    watchGestures(this.#canvas, {
      click: (pixel, event) => {
        if (this.player && !event.shiftKey) this.player.click(this.camera.toMap(pixel));
        else choose(pick(this.crowd.shown, this.camera, this.#layers, pixel));
      },
      hover: (pixel) => (this.#pointer = pixel),
      drag: (across, down) => {
        this.following = false;
        this.camera.pan(across, down);
        this.redraw();
      },
      zoom: (factor, pixel) => {
        const { camera } = this;
        camera.zoom(factor, this.following && !this.mark ? [camera.width / 2, camera.height / 2] : pixel);
        this.redraw();
      },
    });
    byId("layers").onchange = () => this.#readLayers();
    this.#readLayers();
    new ResizeObserver(() => this.redraw()).observe(this.#canvas);
    requestAnimationFrame((nowMs) => this.#animate(nowMs));
  }

  get following() {
    return isPressed(byId("follow"));
  }

  set following(on) {
    setPressed(byId("follow"), on);
  }

  redraw() {
    this.#dirty = true;
    this.#groundView = "";
  }

  /** Start on a zone. The camera stays where it is if the map is the same. */
  enter(scene) {
    const sameMap = scene.digest === this.scene?.digest;
    this.scene = scene;
    this.crowd = new Crowd();
    this.evidence = new Evidence(scene);
    this.redraw();
    if (!sameMap) this.#enterMap(scene);
    if (this.mark?.zone === scene.zone) this.#frameMark();
    else if (this.following) this.approach();
  }

  #enterMap(scene) {
    this.terrain = new Terrain(scene, () => this.redraw());
    this.#measure();
    this.fit();
    this.camera.advance(Infinity);
  }

  add(frame, still) {
    this.crowd.add(frame, still);
    this.evidence.add(frame);
    this.#platforms = frame.platforms;
    this.#guard = frame.inspected?.guard;
    this.routes = frame.routes;
    this.areas = frame.areas ?? this.areas;
    this.#dirty ||= frame.trail.fresh || Boolean(frame.areas?.length);
  }

  fit() {
    if (this.scene) this.camera.frame(0, 0, this.scene.columns * CHUNK_CM, this.scene.rows * CHUNK_CM);
  }

  zoom(factor) {
    this.camera.glide({ scale: this.camera.scale * factor });
  }

  /** Follow the chosen actor from near enough to see its path. */
  approach() {
    this.following = true;
    this.camera.glide({ scale: Math.max(this.camera.scale, CLOSE_SCALE) });
  }

  /** Go to a mark, now or once its zone is on show. Null takes it away. */
  show(mark) {
    this.mark = mark;
    this.redraw();
    if (mark && mark.zone === this.scene.zone) this.#frameMark();
  }

  #frameMark() {
    const { camera } = this;
    const [[x, y], [toX, toY]] = [this.mark.track, this.mark.claim ?? this.mark.track];
    const fitting = MARK_SHARE * Math.min(camera.width / Math.abs(toX - x), camera.height / Math.abs(toY - y));
    const scale = Math.min(fitting, Math.max(camera.scale, CLOSE_SCALE));
    const underCardCm = byId("mark").offsetHeight / 2 / scale;
    camera.glide({ x: (x + toX) / 2, y: (y + toY) / 2 + underCardCm, scale });
  }

  #readLayers() {
    for (const box of byId("layers").querySelectorAll("input")) this.#layers[box.name] = box.checked;
    this.redraw();
  }

  #measure() {
    [this.camera.width, this.camera.height] = [this.#canvas.clientWidth || 1, this.#canvas.clientHeight || 1];
  }

  #animate(nowMs) {
    requestAnimationFrame((nextMs) => this.#animate(nextMs));
    const elapsedMs = nowMs - this.#drawnMs;
    this.#drawnMs = nowMs;
    if (!this.scene) return;
    this.player?.update();
    const stirred = this.crowd.advance(elapsedMs);
    const point = this.following && !this.mark && (this.player?.pointIfChosen() ?? this.crowd.pointOf(this.chosen));
    if (point) this.camera.glide({ x: point[0], y: point[1] });
    if (this.camera.advance(elapsedMs) || stirred || this.#dirty || this.player) this.draw();
    setText(byId("pointer"), this.#pointer ? this.terrain.describe(this.camera.toMap(this.#pointer)) : "");
  }

  draw() {
    this.#dirty = false;
    this.#measure();
    const { context } = freshContext(this.#canvas);
    const { camera, crowd, player } = this;
    const known = player?.knowledge();
    const point = crowd.pointOf(this.chosen);
    this.#drawGround(known?.chunks);
    drawPlatforms(context, camera, this.#platforms);
    if (!known) this.#drawUnderActors(context, point);
    const options = { ...this.#layers, gateNames: this.scene.gates, chosen: known ? 0 : this.chosen, omitted: player?.actor };
    drawActors(context, camera, known?.actors ?? crowd.shown, options);
    player?.draw(context, camera);
    if (this.mark?.zone === this.scene.zone) drawMark(context, camera, this.mark);
  }

  #drawUnderActors(context, point) {
    const { camera, crowd } = this;
    if (this.#layers.areas) drawAreas(context, camera, this.areas, crowd);
    drawRoutes(context, camera, this.routes, crowd, { chosen: this.chosen, all: this.#layers.routes });
    if (point && this.#guard) drawGuard(context, camera, this.#guard, point);
    this.evidence.drawTrail(context, camera, crowd.tick, point);
    this.evidence.drawRefusals(context, camera, crowd.tick, this.mark);
    if (point) drawRing(context, camera.toScreen(point), bodyPixels(camera) + 8, INK.server, 1.5);
  }

  /** It has a canvas of its own, which is left alone while nothing but actors move. */
  #drawGround(held) {
    const { x, y, scale, width, height } = this.camera;
    const view = String([x, y, scale, width, height, held && ["held", ...held.keys()]]);
    if (view === this.#groundView) return;
    this.#groundView = view;
    this.terrain.draw(freshContext(byId("ground")).context, this.camera, this.#layers, held);
    this.#showScale();
  }

  #showScale() {
    const mostM = SCALE_BAR_PIXELS_MAX / this.camera.scale / 100;
    const metres = [5, 2, 1].map((lead) => lead * 10 ** Math.floor(Math.log10(mostM))).find((round) => round <= mostM);
    setText(byId("scale"), `${metres} m`);
    byId("scale").style.width = `${Math.round(metres * 100 * this.camera.scale)}px`;
  }
}
