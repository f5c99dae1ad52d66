// Builds the playground for the tests of one file, and does on its pages what a visitor does.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";

import { PNG } from "pngjs";
import { build } from "vite";

import { WEB } from "../tools/paths.js";
import { decodeDataUrl, PATIENCE, scratch, visit } from "./harness.js";

export const SITE = join(scratch, "site");

before(() => build({ root: join(WEB, "playground"), logLevel: "error", build: { outDir: SITE } }));

/** A test on the formula page, once that has drawn. It runs on the CPU, which is quicker, unless it asks for WebGPU. */
export function onPage(name, body, { webgpu = false, before } = {}) {
  test(name, PATIENCE, () =>
    visit({ folder: SITE, path: "", webgpu, before }, async (page) => {
      try {
        await settled(page);
        await body(page);
      } finally {
        // The pages of a file share their storage.
        await page.evaluate(() => localStorage.clear());
      }
    }),
  );
}

/** The device of a worker can then be taken away by `loseDevice`, once it has done some work. */
export function watchDevice() {
  const { createCommandEncoder } = GPUDevice.prototype;
  GPUDevice.prototype.createCommandEncoder = function (descriptor) {
    globalThis.gpu = this;
    return createCommandEncoder.call(this, descriptor);
  };
}

export function loseDevice() {
  globalThis.gpu.destroy();
}

/** Whatever would compute on the page's own thread then fails. */
export function forbidWasm() {
  delete globalThis.WebAssembly;
}

export const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
export const editor = (page) => page.getByRole("textbox", { name: "Formula" });
export const slider = (page) => page.getByRole("slider");
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const settled = (page) => page.locator("#stage[aria-busy=false]").waitFor();
export const showsShape = (page, shape) => page.locator("#shape").getByText(shape, { exact: true }).waitFor();

/** The editor has only the lines near those in view, so this suits short formulas. */
export async function formula(page) {
  return (await page.locator(".cm-line").allTextContents()).join("\n");
}

export async function write(page, text) {
  await editor(page).press("Control+a");
  await page.keyboard.insertText(text);
}

export async function run(page, text) {
  await write(page, text);
  await settled(page);
}

export async function picture(page) {
  await settled(page);
  return decodeDataUrl(await page.locator("canvas").evaluate((canvas) => canvas.toDataURL()));
}

/** Writes a PNG whose RGBA at each place is `colour(x, y)`, and gives its path. */
export function paint(name, width, height, colour) {
  const png = new PNG({ width, height });
  for (let index = 0; index < width * height; index++)
    png.data.set(colour(index % width, Math.floor(index / width)), 4 * index);
  writeFileSync(join(scratch, name), PNG.sync.write(png));
  return join(scratch, name);
}

export async function openPhoto(page, path) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Open a photo").click()]);
  await chooser.setFiles(path);
}
