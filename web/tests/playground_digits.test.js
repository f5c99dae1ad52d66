// The page that trains a network on digits.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PATIENCE, visit } from "./harness.js";
import { button, fitsWidth, forbidWasm, loseDevice, SITE, watchDevice } from "./playground_visitor.js";

const figure = async (page, id) => parseFloat(await page.locator(`#${id}`).textContent());
const reaches = (page, id, least) =>
  page.waitForFunction(([id, least]) => parseFloat(document.getElementById(id).textContent) >= least, [id, least]);

function onDigits(name, body, { webgpu = false } = {}) {
  test(name, PATIENCE, () =>
    visit({ folder: SITE, path: "digits.html", webgpu, before: forbidWasm }, async (page) => {
      await page.locator("#toggle:enabled").waitFor();
      await body(page);
    }),
  );
}

/** The places are in hundredths of the pad. */
async function draw(page, ...places) {
  const pad = page.locator("#pad");
  const { width } = await pad.boundingBox();
  for (const [index, [x, y]] of places.entries()) {
    await pad.hover({ position: { x: (x * width) / 100, y: (y * width) / 100 } });
    if (index === 0) await page.mouse.down();
  }
  await page.mouse.up();
}

onDigits("the network learns in flat memory, reads a drawing, and can be stopped and reset", async (page) => {
  const wrongGuesses = () => page.locator("#gallery .wrong").count();
  const untrained = await figure(page, "accuracy");
  assert.ok(untrained < 30 && (await wrongGuesses()) > 30);
  await button(page, "Start").click();
  await reaches(page, "steps", 20);
  const memory = await figure(page, "memory");
  await reaches(page, "steps", 200);
  await button(page, "Stop").click();

  // The reading waits for the last round. The drawing is small and in a corner, unlike the data.
  await draw(page, [10, 10], [20, 5], [30, 10], [30, 20], [10, 45], [35, 45]);
  await page.getByText("It reads 2,").waitFor();
  const steps = await figure(page, "steps");
  assert.ok((await figure(page, "accuracy")) > 87 && (await wrongGuesses()) < 10);
  assert.equal(await figure(page, "memory"), memory);
  const curve = await page.locator("#accuracy-curve path").first().getAttribute("d");
  assert.equal(curve.match(/L/g).length, steps / 10);
  await button(page, "Clear").click();
  await page.locator("#reading:empty").waitFor({ state: "attached" });
  assert.equal(await figure(page, "steps"), steps);

  await page.setViewportSize({ width: 360, height: 720 });
  assert.ok(await fitsWidth(page));
  await button(page, "Reset").click();
  await page.locator("#steps", { hasText: /^0$/ }).waitFor();
  assert.equal(await figure(page, "accuracy"), untrained);
});

onDigits("the settings take effect during a run", async (page) => {
  await page.getByLabel("Optimizer").selectOption("Plain SGD");
  await page.getByRole("slider").fill("-4");
  assert.equal(await page.locator("#rate-value").textContent(), "0.0001");
  await button(page, "Start").click();
  await reaches(page, "steps", 30);
  assert.ok((await figure(page, "accuracy")) < 30);
  await page.getByLabel("Digits in a step").selectOption("8");
  await page.getByLabel("Optimizer").selectOption("Adam");
  await page.getByRole("slider").fill("-2");
  await reaches(page, "accuracy", 75);
});

onDigits(
  "on WebGPU the network learns, and a lost device gets a message and a new start",
  async (page) => {
    assert.match(await page.locator("#device").textContent(), /^WebGPU/);
    const [worker] = page.workers();
    await worker.evaluate(watchDevice);
    await page.getByRole("slider").fill("-2");
    await button(page, "Start").click();
    await reaches(page, "accuracy", 50);
    await worker.evaluate(loseDevice);
    await page.getByText(/Training cannot go on: .*lost/).waitFor();
    assert.ok(await button(page, "Start").isDisabled());
    await button(page, "Start again").click();
    await page.locator("#toggle:enabled").waitFor();
    assert.equal(await figure(page, "steps"), 0);
    assert.match(await page.locator("#device").textContent(), /^WebGPU/);
  },
  { webgpu: true },
);
