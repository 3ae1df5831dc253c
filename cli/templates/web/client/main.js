// Connects, takes input and draws each frame. Positions are the map's centimetres, seen from above.

import { drawActor, drawLabel } from "./actors.js";
import { drawGround, forgetGround } from "./ground.js";
import { bindKeyboard, Client, Func } from "./truestep-client.js";

/** How much of the map the window's shorter side shows. */
const VIEW_CM = 2400;

const canvas = document.querySelector("canvas");
const pen = canvas.getContext("2d");
const status = document.querySelector("#status");
const name = new URLSearchParams(location.search).get("name") || `Guest${Math.floor(Math.random() * 10000)}`;

// `truestep serve` answers this. If the page is hosted elsewhere, write the server's URL here instead.
const server = await (await fetch("server.json")).json();
export const client = new Client(`${server.scheme}://${location.hostname}:${server.port}`, { name });
const { player } = client;
const attackedMs = new WeakMap();

function showCompany() {
  const others = [...client.others.values()].filter((actor) => actor.kind === "player");
  const names = others.map((actor) => actor.name).join(", ");
  status.textContent = names ? `${name}, with ${names}` : `${name}, alone. Open a second window for company.`;
}

for (const event of ["ready", "enter", "leave"]) client.on(event, () => client.ready && showCompany());
for (const event of ["chunk", "chunkGone"]) client.on(event, forgetGround);
client.on("fight", (actor) => attackedMs.set(actor, performance.now()));
client.on("reconnecting", () => (status.textContent = "Reconnecting…"));
const showEnd = (why) => (status.textContent = `Disconnected (${why.message}). Reload to try again.`);
client.on("closed", showEnd);

// Up on the screen is the heading 180.
Object.assign(player, { cameraDegrees: 180, cameraFollows: false });
bindKeyboard(player);
addEventListener("keydown", (event) => {
  if (event.code !== "KeyF" || event.repeat || !client.ready || player.gates.length) return;
  player.act(Func.Attack);
  attackedMs.set(player, performance.now());
});
canvas.addEventListener("pointerdown", (event) => {
  const onCanvas = new DOMPoint(event.offsetX * devicePixelRatio, event.offsetY * devicePixelRatio);
  const { x, y } = pen.getTransform().inverse().transformPoint(onCanvas);
  if (client.ready) player.click(x, y);
});

function draw() {
  [canvas.width, canvas.height] = [innerWidth * devicePixelRatio, innerHeight * devicePixelRatio];
  const scale = Math.min(canvas.width, canvas.height) / VIEW_CM;
  const [width, height] = [canvas.width / scale, canvas.height / scale];
  const [left, top] = [player.pose.x - width / 2, player.pose.y - height / 2];
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  drawGround(pen, client.terrain, { left, top, right: left + width, bottom: top + height });
  const actors = [player, ...client.others.values()].sort((a, b) => a.pose.y - b.pose.y);
  for (const actor of actors) {
    drawActor(pen, actor, actor === player, performance.now() - (attackedMs.get(actor) ?? -Infinity));
  }
  for (const actor of actors) drawLabel(pen, actor, actor === player ? name : actor.name);
}

requestAnimationFrame(function frame() {
  client.update();
  if (client.ready) draw();
  requestAnimationFrame(frame);
});
client.connect().catch(showEnd);
