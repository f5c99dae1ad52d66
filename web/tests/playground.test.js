// Uses the playground as a visitor does.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";

import { PNG } from "pngjs";
import { build } from "vite";

import { ROOT, WEB } from "../tools/paths.js";
import { BACKENDS, decodeDataUrl, native, PATIENCE, scratch, visit } from "./harness.js";

const site = { folder: join(scratch, "site"), path: "" };
const CAT = join(ROOT, "examples/data/cat.png");

before(() => build({ root: join(WEB, "playground"), logLevel: "error", build: { outDir: site.folder } }));

const formula = (page) => page.getByRole("textbox", { name: "Formula" });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const drawn = (page) => page.locator("canvas[aria-busy=false]").waitFor();
const showsShape = (page, shape) => page.locator("#shape").getByText(shape, { exact: true }).waitFor();

/** Nearly all samples must be within one level: a threshold in a formula can tip either way. */
async function assertMatchesNative(page, photo = CAT) {
  await drawn(page);
  assert.equal(await page.locator("#error").textContent(), "");
  const [text, k] = [await formula(page).inputValue(), await page.getByRole("slider").inputValue()];
  const file = join(scratch, "native.png");
  const inputs = `img = astype(photo[..., :3], float32); k = ${Number(k).toFixed(2)}`;
  native("eval", `${inputs}\n${text}`, `photo=${photo}`, "-o", file);
  const want = PNG.sync.read(readFileSync(file));
  const url = await page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
  const got = decodeDataUrl(url);
  assert.deepEqual([got.width, got.height], [want.width, want.height]);
  const wrong = want.data.filter((level, index) => Math.abs(level - got.data[index]) > 1).length;
  assert.ok(wrong <= want.data.length / 10_000, `${wrong} samples differ for:\n${text}`);
}

for (const backend of BACKENDS) {
  test(`the examples, typing and the slider draw the native result (${backend})`, PATIENCE, () =>
    visit({ ...site, webgpu: backend === "webgpu" }, async (page) => {
      await showsShape(page, "298 × 449 × 3");
      assert.match(await page.locator("#device").textContent(), backend === "cpu" ? /^CPU/ : /^WebGPU/);
      assert.equal(await page.getByText("Running on the CPU").isVisible(), backend === "cpu");
      const examples = await page.getByRole("group", { name: "Examples" }).getByRole("button").all();
      assert.ok(examples.length >= 4);
      for (const example of examples) {
        await example.click();
        await assertMatchesNative(page);
      }
      await formula(page).fill("");
      await formula(page).pressSequentially("255 - img[::2] * k");
      await page.getByRole("slider").fill("0.83");
      await assertMatchesNative(page);
      assert.match(await page.locator("#time").textContent(), /^[\d.]+ ms$/);
      await page.locator("summary").click();
      assert.match(await page.locator(".source").innerText(), backend === "cpu" ? /no WGSL/ : /@compute/);
    }),
  );
}

test("an error points at its place, as text, and goes when it is mended", PATIENCE, () =>
  visit(site, async (page) => {
    await showsShape(page, "298 × 449 × 3");
    await formula(page).fill("# <img src=x> é\nimg * gain");
    await drawn(page);
    assert.match(await page.getByRole("alert").textContent(), /unknown name `gain` \(line 2, column 7\)/);
    assert.equal(await page.locator("mark").textContent(), "gain");
    assert.equal(await page.locator("main img").count(), 0);
    await formula(page).fill("img * 2");
    await assertMatchesNative(page);
    assert.equal(await page.locator("mark").count(), 0);
  }),
);

test("a photograph can be picked or dropped, and the camera turned on and off", PATIENCE, () =>
  visit(site, async (page) => {
    await showsShape(page, "298 × 449 × 3");
    await formula(page).fill("img[::-1]");
    const [picked, dropped] = [join(scratch, "picked.png"), join(scratch, "dropped.png")];
    native("eval", "x[:50, :70]", `x=${CAT}`, "-o", picked);
    native("eval", "x[100:140, 200:230]", `x=${CAT}`, "-o", dropped);
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Open a photo").click()]);
    await chooser.setFiles(picked);
    await showsShape(page, "50 × 70 × 3");
    await assertMatchesNative(page, picked);

    const drop = (name, bytes) =>
      page.evaluate(
        ([name, bytes]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        },
        [name, [...bytes]],
      );
    await drop("<b>notes</b>.txt", [1, 2, 3]);
    await page.getByText("<b>notes</b>.txt is not a picture").waitFor();
    await drop("dropped.png", readFileSync(dropped));
    await showsShape(page, "40 × 30 × 3");

    await button(page, "Camera").click();
    await showsShape(page, "480 × 640 × 3");
    const frames = await page.evaluateHandle(() => new Set());
    const moves = (frames) => frames.add(document.querySelector("canvas").toDataURL()).size >= 3;
    await page.waitForFunction(moves, frames, { polling: 200 });
    await button(page, "Camera").click();
    await showsShape(page, "40 × 30 × 3");
    await assertMatchesNative(page, dropped);
  }),
);

test("the benchmark times every workload that the library has, and fits a phone", PATIENCE, () =>
  visit(site, async (page) => {
    await page.setViewportSize({ width: 360, height: 740 });
    await button(page, "Run the benchmark").click();
    await button(page, "Stop").waitFor();
    await button(page, "Run the benchmark").waitFor({ timeout: PATIENCE.timeout });
    const rows = await page.locator("tbody tr").allInnerTexts();
    assert.equal(rows.length, JSON.parse(readFileSync(join(ROOT, "benches/workloads.json"))).length);
    const untimed = rows.filter((row) => !/\t[\d.]+ ms\t/.test(row));
    assert.deepEqual(
      untimed.filter((row) => !/unknown function|the type \w+ is not supported/.test(row)),
      [],
    );
    assert.ok(untimed.length < rows.length / 2);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }),
);
