// How players and monsters look. `hp` and `hp_max` are the properties that game.py sets.

import { blob } from "./ground.js";

const SWING_MS = 250;
const REACH_CM = 250;

export function drawActor(pen, actor, isMine, sinceAttackMs) {
  const { x, y, headingDegrees } = actor.pose;
  const heading = (headingDegrees * Math.PI) / 180;
  const [isMonster, isDead] = [actor.kind === "monster", actor.gates.includes("dead")];
  const bounce = isDead ? 0 : Math.sin(performance.now() / (actor.moving ? 70 : 400)) * 4;
  if (sinceAttackMs < SWING_MS) {
    const part = sinceAttackMs / SWING_MS;
    blob(pen, `rgb(255 255 255 / ${0.6 * (1 - part)})`, x, y, REACH_CM * Math.sqrt(part));
  }
  blob(pen, "#0003", x + 8, y + 10, isMonster ? 78 : 50, 24);
  if (isDead) return blob(pen, "#8b8794", x, y, 64, 22);
  if (isMonster) {
    blob(pen, "#b45fd1", x, y - 36, 76 + bounce, 58 - bounce);
    blob(pen, "#fff5", x - 30, y - 66, 18, 10);
  } else {
    blob(pen, isMine ? "#f08a3c" : "#3f7fd9", x, y - 32, 42, 46);
    blob(pen, "#ffe0bd", x, y - 92 + bounce, 36);
  }
  const [faceX, faceY] = [x + 16 * Math.sin(heading), y - (isMonster ? 40 : 94 - bounce) + 10 * Math.cos(heading)];
  for (const side of [-13, 13]) blob(pen, "#20242c", faceX + side, faceY, 5, 8);
}

export function drawLabel(pen, actor, name) {
  // A monster's goes below it, clear of those of the players whom it fights.
  const [x, y] = [actor.pose.x, actor.pose.y + (actor.kind === "monster" ? 110 : -160)];
  const health = (actor.props.get("hp") ?? 1) / (actor.props.get("hp_max") ?? 1);
  Object.assign(pen, { font: "600 56px system-ui, sans-serif", textAlign: "center", lineJoin: "round" });
  Object.assign(pen, { lineWidth: 12, strokeStyle: "#12202bcc", fillStyle: "#fff" });
  pen.strokeText(name, x, y - 22);
  pen.fillText(name, x, y - 22);
  pen.strokeRect(x - 60, y, 120, 10);
  pen.fillStyle = health > 0.3 ? "#7fe06a" : "#f0604c";
  pen.fillRect(x - 60, y, 120 * health, 10);
}
