// Obeys the course of sdk/vectors/README.md, in a browser or in Node.

import type { Client } from "../src/index.js";

const RESTING_POLL_MS = 30;

/** Resolves when the game says `done`, and rejects if the connection ends first. */
export function runCourse(client: Client): Promise<void> {
  const { player, terrain } = client;
  const rest = () => {
    const height = terrain.height(...player.position);
    if (!client.ready) return;
    if (player.idle && !terrain.loading && height !== undefined) client.send("rested", [...player.position, height]);
    else setTimeout(rest, RESTING_POLL_MS);
  };
  return new Promise((resolve, reject) => {
    client.on("ready", () => client.send("ready"));
    client.on("closed", (why) => (why.reason === "left" ? resolve() : reject(why)));
    client.on("message", (topic, data) => {
      const pair = data as [number, number];
      if (topic === "keys") [player.keys, player.cameraDegrees] = pair;
      else if (topic === "act") player.act(...pair);
      else if (topic === "done") client.close();
      else if (topic === "click") {
        player.keys = 0;
        player.click(...pair);
      } else if (topic === "rest") {
        player.stop();
        rest();
      }
    });
    client.connect().catch(reject);
  });
}
