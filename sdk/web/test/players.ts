// Many players on the course, in one process: node players.js COUNT URL... They take the URLs in turn.

import { Client, memoryCache } from "../src/node.js";
import { runCourse } from "./course.js";

const JOIN_EVERY_MS = 20;
const [count, ...urls] = process.argv.slice(2);
const cache = memoryCache();
const players = Array.from({ length: Number(count) }, async (_, number) => {
  await new Promise((resolve) => setTimeout(resolve, number * JOIN_EVERY_MS));
  const client = new Client(urls[number % urls.length] ?? "", { name: `node${number}`, reconnectS: 0, cache });
  await runCourse(client);
  return client.corrections;
});
const corrections = (await Promise.all(players)).reduce((sum, next) => sum + next, 0);
const { user, system } = process.cpuUsage();
console.log(`${count} players, ${corrections} corrections, ${((user + system) / 1e6).toFixed(1)} s of CPU`);
