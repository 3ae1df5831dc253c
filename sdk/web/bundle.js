// Writes the single-file build that the Python package carries. With --check, only compares it.

import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const TARGET = "../../viewer/page/truestep-client.js";
const licence = readFileSync("node_modules/@msgpack/msgpack/LICENSE", "utf8").trim();
const banner = `/*! Truestep's web client, built from sdk/web by \`npm run bundle\`. Edit the source, not this file.

It includes @msgpack/msgpack, under the ISC licence:

${licence}
*/`;

const { outputFiles } = await build({
  entryPoints: ["src/index.ts"],
  bundle: true,
  format: "esm",
  target: "es2022",
  preserveSymlinks: true,
  banner: { js: banner },
  write: false,
});
const { text } = outputFiles[0];

if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, text);
} else if (readFileSync(TARGET, "utf8") !== text) {
  console.error(`${TARGET} does not match the source: run \`npm run bundle\` in sdk/web`);
  process.exitCode = 1;
}
