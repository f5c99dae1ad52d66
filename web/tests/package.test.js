// Installs the packed tarball in a new project outside the checkout.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { gzipSync } from "node:zlib";

import { build, createServer } from "vite";

import { WEB } from "../tools/paths.js";
import { PATIENCE, scratch, visit } from "./harness.js";

const MAX_GZIPPED_BYTES = 900_000;
const LINES = ["page webgpu 7.5,10.5,15.5,22.5", "Argument", "worker webgpu 7,14,21,255"];
const project = join(scratch, "project");

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: "utf8" });

async function assertShows(page, lines) {
  await page
    .locator("p")
    .nth(lines.length - 1)
    .waitFor();
  assert.deepEqual(await page.locator("p").allTextContents(), lines);
}

before(() => {
  const [packed] = JSON.parse(run(WEB, "npm", "pack", "--json", "--ignore-scripts", "--pack-destination", scratch));
  cpSync(join(WEB, "tests/project"), project, { recursive: true });
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  run(project, "npm", "install", "--offline", "--no-audit", "--no-fund", join(scratch, packed.filename));
});

test("what a page must fetch is small", (t) => {
  const files = ["index.js", "gridstride_bg.wasm"].map((file) => join(project, "node_modules/gridstride/dist", file));
  const size = files.reduce((total, file) => total + gzipSync(readFileSync(file), { level: 9 }).length, 0);
  t.diagnostic(`gzipped script and module: ${Math.ceil(size / 1000)} kB of at most ${MAX_GZIPPED_BYTES / 1000} kB`);
  assert.ok(size < MAX_GZIPPED_BYTES);
});

test("the lock file names no registry", () => {
  assert.doesNotMatch(readFileSync(join(WEB, "package-lock.json"), "utf8"), /"resolved"/);
});

test("a project that uses it type-checks", PATIENCE, () => {
  assert.equal(run(project, process.execPath, join(WEB, "node_modules/typescript/bin/tsc")), "");
});

test("it computes in a page and a worker that Vite has built", PATIENCE, async () => {
  await build({ root: project, logLevel: "error" });
  await visit({ folder: join(project, "dist"), path: "" }, (page) => assertShows(page, LINES));
});

test("it computes under Vite's development server", PATIENCE, async (t) => {
  const server = await createServer({ root: project, logLevel: "error", server: { host: "127.0.0.1", port: 0 } });
  t.after(() => server.close());
  await server.listen();
  await visit({}, async (page) => {
    await page.goto(server.resolvedUrls.local[0]);
    await assertShows(page, LINES);
  });
});

test("it computes under Node", () => {
  const program = `import { open } from "gridstride"; console.log(await (await open()).eye(2).mul(3).det().item());`;
  assert.equal(run(project, process.execPath, "--input-type=module", "--eval", program), "9\n");
});

test("it computes from a plain script", PATIENCE, () =>
  visit({ folder: project, path: "plain.html" }, (page) => assertShows(page, ["plain webgpu 0,1,4,9"])),
);
