// The playground under long work, and when its device fails.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT } from "../tools/paths.js";
import { PATIENCE } from "./harness.js";
import {
  button,
  editor,
  fitsWidth,
  forbidWasm,
  formula,
  loseDevice,
  onPage,
  openPhoto,
  paint,
  run,
  showsShape,
  watchDevice,
  write,
} from "./playground_visitor.js";

const WORKLOADS = JSON.parse(readFileSync(join(ROOT, "benches/workloads.json")));
/** It would take a CPU far longer than a test may last. */
const ENDLESS = `x = tile(img[..., 0], (3, 2))[:4000, :4000]; ${"x = tanh(x @ x); ".repeat(300)}x`;

/** Keeps a worker from finishing its work on the GPU until `releaseReads` is called. */
function holdReads() {
  const released = new Promise((resolve) => (globalThis.releaseReads = resolve));
  const { mapAsync } = GPUBuffer.prototype;
  GPUBuffer.prototype.mapAsync = function (...range) {
    return mapAsync.apply(this, range).then(() => released);
  };
}

onPage(
  "without WebGPU, typing is answered while a large photograph is worked on",
  async (page) => {
    await run(page, "img[:9]");
    await openPhoto(
      page,
      paint("large.png", 2400, 1600, (x, y) => [x, y, 0, 255]),
    );
    await showsShape(page, "9 × 2048 × 3");
    await write(page, ENDLESS);
    await page.locator("#stage[aria-busy=true]").waitFor();
    await editor(page).press("Control+a");
    await page.keyboard.type("img[::8]");
    assert.equal(await formula(page), "img[::8]");
    await showsShape(page, "171 × 2048 × 3");
  },
  { before: forbidWasm },
);

onPage(
  "without WebGPU, the page answers during the benchmark, which can be stopped",
  async (page) => {
    await button(page, "Run the benchmark").click();
    await page.getByText("Running…").waitFor();
    await button(page, "Stop").click();
    assert.equal(await page.getByText("Running…").count(), 0);
    assert.ok((await page.locator("#rows tr").count()) < WORKLOADS.length);
    assert.ok(await button(page, "Run the benchmark").isVisible());
  },
  { before: forbidWasm },
);

onPage(
  "the picture follows an edit during the benchmark, which times every workload and fits a phone",
  async (page) => {
    await page.setViewportSize({ width: 360, height: 740 });
    const [worker] = await Promise.all([page.waitForEvent("worker"), button(page, "Run the benchmark").click()]);
    await page.getByText("Running…").waitFor();
    await worker.evaluate(holdReads);
    await write(page, "img[:33]");
    await showsShape(page, "33 × 451 × 3");
    assert.ok(await button(page, "Stop").isVisible());
    await worker.evaluate(() => globalThis.releaseReads());
    await button(page, "Run the benchmark").waitFor({ timeout: PATIENCE.timeout });
    const rows = await page.locator("#rows tr").allInnerTexts();
    assert.equal(rows.length, WORKLOADS.length);
    assert.deepEqual(
      rows.filter((row) => !/\t[\d.]+ ms\t/.test(row)),
      [],
    );
    assert.ok(await fitsWidth(page));
  },
  { webgpu: true },
);

onPage(
  "a lost device gets a message, and another takes its place",
  async (page) => {
    const [worker] = page.workers();
    await worker.evaluate(watchDevice);
    await run(page, "img[:20] + 1");
    await worker.evaluate(loseDevice);
    await page.getByText(/A new device is open.*lost/).waitFor();
    await showsShape(page, "20 × 451 × 3");
    await run(page, "img[:21] + 1");
    assert.equal(await page.locator("#shape").textContent(), "21 × 451 × 3");
    assert.match(await page.locator("#device").textContent(), /^WebGPU/);
  },
  { webgpu: true },
);

onPage("a device that cannot be opened is not claimed, and an edit tries again", async (page) => {
  const module = /gridstride_bg.*\.wasm/;
  await page.context().route(module, (route) => route.fulfill({ contentType: "application/wasm", body: "damaged" }));
  await page.reload();
  await page.getByText(/Change the formula to try again.*cannot load the wasm module/).waitFor();
  assert.equal(await page.locator("#device").textContent(), "No device");
  await page.context().unroute(module);
  await write(page, "img[:22]");
  await showsShape(page, "22 × 451 × 3");
  assert.match(await page.locator("#device").textContent(), /^CPU/);
});
