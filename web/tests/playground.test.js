// What the playground shows for a formula.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { PNG } from "pngjs";

import { ROOT } from "../tools/paths.js";
import { BACKENDS, native, scratch } from "./harness.js";
import {
  button,
  editor,
  fitsWidth,
  formula,
  onPage,
  openPhoto,
  paint,
  picture,
  run,
  settled,
  showsShape,
  SITE,
  slider,
} from "./playground_visitor.js";

const CAT = join(ROOT, "examples/data/cat.png");
/** SwiftShader takes many seconds to compile the kernels of the others. */
const QUICK_EXAMPLES = ["Edges", "Blur", "Sharpen", "Halftone"];

/** Nearly all samples must be within one level: a threshold in a formula can tip either way. */
async function assertMatchesNative(page) {
  const got = await picture(page);
  assert.equal(await page.locator("#error").textContent(), "");
  const [text, k] = [await formula(page), await slider(page).inputValue()];
  const file = join(scratch, "native.png");
  const inputs = `img = astype(photo[..., :3], float32); k = ${Number(k).toFixed(2)}`;
  native("eval", `${inputs}\n${text}`, `photo=${CAT}`, "-o", file);
  const want = PNG.sync.read(readFileSync(file));
  assert.deepEqual([got.width, got.height], [want.width, want.height]);
  const wrong = want.data.filter((level, index) => Math.abs(level - got.data[index]) > 1).length;
  assert.ok(wrong <= want.data.length / 10_000, `${wrong} samples differ for:\n${text}`);
}

/** Each sample is its column's number, from 0 to 99. */
async function openRamp(page) {
  await run(page, "img");
  await openPhoto(
    page,
    paint("ramp.png", 100, 10, (x) => [x, x, x, 255]),
  );
  await showsShape(page, "10 × 100 × 3");
}

for (const backend of BACKENDS) {
  const webgpu = backend === "webgpu";
  onPage(
    `the examples, typing and the slider draw the native result (${backend})`,
    async (page) => {
      assert.match(await page.locator("#device").textContent(), webgpu ? /^WebGPU/ : /^CPU/);
      assert.equal(await page.getByText("Running on the CPU").isVisible(), !webgpu);
      // The sample is a lossy copy of the native command's photograph.
      await openRamp(page);
      await openPhoto(page, CAT);
      await showsShape(page, "300 × 451 × 3");
      const all = await page.getByRole("group", { name: "Examples" }).getByRole("button").allTextContents();
      assert.ok(["Low pass", "Spectrum", "Low rank"].every((name) => all.includes(name)));
      for (const name of webgpu ? QUICK_EXAMPLES : all.filter((name) => name !== "Histogram")) {
        await button(page, name).click();
        await assertMatchesNative(page);
      }
      await editor(page).press("Control+a");
      await editor(page).pressSequentially("255 - img[::2] * k");
      await slider(page).fill("0.83");
      await assertMatchesNative(page);
      assert.match(await page.locator("#time").textContent(), /^[\d.]+ ms$/);
      await page.locator("#kernels summary").click();
      assert.match(await page.locator(".source").innerText(), webgpu ? /@compute/ : /no WGSL/);
    },
    { webgpu },
  );
}

onPage("a formula that the slider mends lists its own kernels", async (page) => {
  await slider(page).fill("0");
  await run(page, "quantile(img, 2*k-0.5, axis=2)");
  assert.match(await page.locator("#error").textContent(), /q must be from 0 to 1/);
  assert.equal(await page.locator("#launches").textContent(), "–");
  assert.doesNotMatch(await page.locator("#kernels").textContent(), /sort/);
  await slider(page).fill("0.5");
  await settled(page);
  assert.match(await page.locator("#kernels").textContent(), /sort/);
  assert.equal(await page.locator("#launches").textContent(), String(await page.locator("#kernels details").count()));
});

onPage("the kernels of a tuple are listed, whatever the shapes of its items", async (page) => {
  await run(page, "sort(img[0, :, 0]), sum(img)");
  assert.match(await page.locator("#kernels").textContent(), /sort.*sum/s);
  await run(page, "svd(img[:6, :4, 0])");
  assert.equal(await page.locator("#result figure").count(), 3);
  assert.match(await page.locator("#launches").textContent(), /^\d+$/);
});

onPage("a sum is shown as a number, and the slider can give a shift", async (page) => {
  await openRamp(page);
  await run(page, "sum(img)");
  assert.equal(await page.locator("#result output").textContent(), String(30 * 4950));
  assert.ok(await button(page, "Save the picture").isDisabled());
  await run(page, "roll(img, int(k*100), 1)");
  for (const shift of [50, 25]) {
    await slider(page).fill(String(shift / 100));
    const reds = (await picture(page)).data.subarray(0, 400).filter((_, index) => index % 4 === 0);
    assert.deepEqual(
      [...reds],
      Array.from({ length: 100 }, (_, x) => (x + 100 - shift) % 100),
    );
  }
});

onPage("a vector is plotted, with its gaps and its peaks", async (page) => {
  const heights = async () => {
    const path = await page.locator(".plot path").first().getAttribute("d");
    return Array.from(path.matchAll(/([ML])[\d.]+ ([\d.]+)/g), ([, step, y]) => `${step}${Math.round(10 - y / 100)}`);
  };
  await run(page, "[0, 10, nan, 5, 0]");
  assert.deepEqual(await heights(), ["M0", "L10", "M5", "L0"]);
  assert.equal(await page.locator("figcaption").textContent(), "[0, 10, nan, 5, 0]");
  await run(page, "arange(1000003) == 777777");
  const long = await heights();
  assert.ok(long.length <= 2048);
  assert.equal(long.filter((point) => point === "L10").length, 1);
  assert.equal(await page.locator(".plot-tick.from-left").last().textContent(), "1e6");
  await run(page, "fft(img[0, :, 0])");
  assert.deepEqual(await page.locator(".plot li").allTextContents(), ["real", "imaginary"]);
  await button(page, "Histogram").click();
  await showsShape(page, "3 × 64");
  assert.equal(await page.locator(".plot g").count(), 3);
});

onPage("other results are written out", async (page) => {
  const expected = {
    "array(1.5 - 2j)": "1.5-2j complex64",
    "any(img > 300)": "False bool",
    "eye(2) / 3": "0.33333 0 0 0.33333",
    "fft2(img[..., 0])": "Complex: the log of the magnitude",
    "img.shape[:2]": "300 int32 451 int32",
    "zeros(0)": "The array is empty.",
    "ones((1, 1, 1, 2))": "An array of 1 × 1 × 1 × 2 has no picture. It starts with 1, 1.",
  };
  for (const [text, shown] of Object.entries(expected)) {
    await run(page, text);
    assert.equal((await page.locator("#result").innerText()).replace(/\s+/g, " ").trim(), shown);
  }
});

onPage("on a phone, the picture and the slider stay in view while editing", async (page) => {
  const box = (locator) => locator.evaluate((element) => element.getBoundingClientRect().toJSON());
  // The second height is what a keyboard leaves.
  for (const height of [720, 400]) {
    await page.setViewportSize({ width: 390, height });
    await page.locator("#editor").evaluate((editor) => editor.scrollIntoView());
    await run(page, "img * k");
    const [canvas, k, line] = await Promise.all(
      [page.locator("canvas"), slider(page), page.locator(".cm-line")].map(box),
    );
    assert.ok(canvas.height > height / 4);
    const edges = [0, canvas.top, canvas.bottom, k.top, k.bottom, line.top, line.bottom, height];
    assert.deepEqual(
      edges,
      edges.toSorted((a, b) => a - b),
    );
    assert.ok(await fitsWidth(page));
  }
});

onPage("the page follows the colour scheme, and its header links only to pages that exist", async (page) => {
  const ground = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)));
  };
  assert.ok((await ground("light")) > 200);
  assert.ok((await ground("dark")) < 50);
  assert.equal(await page.locator("nav [aria-current=page]").textContent(), "Formulas");
  for (const link of await page.locator("nav a").all())
    assert.ok(readdirSync(SITE).includes((await link.getAttribute("href")).slice(2) || "index.html"));
});

onPage("beside the library's module, the page fetches under 160 kB", async (page) => {
  const names = () => performance.getEntriesByType("resource").map(({ name }) => name);
  const [worker] = page.workers();
  const urls = [
    `${page.url()}index.html`,
    worker.url(),
    ...(await page.evaluate(names)),
    ...(await worker.evaluate(names)),
  ];
  const files = [...new Set(urls)].map((url) => new URL(url).pathname);
  const own = files.filter((file) => !file.endsWith(".wasm"));
  assert.equal(files.length - own.length, 1);
  const bytes = own.reduce((sum, file) => sum + gzipSync(readFileSync(join(SITE, file))).length, 0);
  assert.ok(bytes < 160_000, `${bytes} bytes, gzipped, in ${own.join(", ")}`);
});
