// Answers each JSON-quoted expression on standard input with its value in JSON, so that pytest can drive a client.

import { createInterface } from "node:readline";
import { runInThisContext } from "node:vm";
import * as truestep from "../src/node.js";
import { runCourse } from "./course.js";

Object.assign(globalThis, truestep, { runCourse });
const plain = (_: string, value: unknown) => (value instanceof Map ? Object.fromEntries(value) : (value ?? null));

for await (const line of createInterface({ input: process.stdin })) {
  try {
    console.log(JSON.stringify({ value: await runInThisContext(JSON.parse(line)) }, plain));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
