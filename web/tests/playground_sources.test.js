// The playground's photographs and camera.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { button, onPage, openPhoto, paint, picture, run, showsShape } from "./playground_visitor.js";

const SAMPLE = "300 × 451 × 3";
const CAMERA = "480 × 640 × 3";

async function assertMoves(page) {
  const frames = await page.evaluateHandle(() => new Set());
  const moves = (frames) => frames.add(document.querySelector("canvas").toDataURL()).size >= 3;
  await page.waitForFunction(moves, frames, { polling: 100 });
}

onPage(
  "a photograph can be dropped, and the camera turned on and off",
  async (page) => {
    const drop = (name, bytes) =>
      page.locator(".cm-content").evaluate(
        (editor, [name, bytes]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
          editor.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        },
        [name, [...bytes]],
      );
    await run(page, "img[::-1]");
    await drop("<b>notes</b>.txt", Buffer.from("notes"));
    await page.getByText("<b>notes</b>.txt is not a picture").waitFor();
    await drop("dropped.png", readFileSync(paint("dropped.png", 30, 40, (x, y) => [x, y, 7, 255])));
    await showsShape(page, "40 × 30 × 3");
    await button(page, "Camera").click();
    await showsShape(page, CAMERA);
    await assertMoves(page);
    await button(page, "Camera").click();
    await showsShape(page, "40 × 30 × 3");
    assert.deepEqual([...(await picture(page)).data.subarray(4, 8)], [1, 39, 7, 255]);
  },
  { webgpu: true },
);

onPage("black or white letters on a clear ground can be read", async (page) => {
  await run(page, "img");
  for (const [ink, side] of [
    [0, 20],
    [255, 30],
  ]) {
    const isLetter = (x, y) => x < 4 || y < 4;
    await openPhoto(
      page,
      paint("letter.png", side, side, (x, y) => [ink, ink, ink, isLetter(x, y) ? 255 : 0]),
    );
    await showsShape(page, `${side} × ${side} × 3`);
    const { data } = await picture(page);
    assert.deepEqual([data.at(0), data.at(-4)], [ink, 255 - ink]);
  }
});

function keepStream() {
  const { getUserMedia } = MediaDevices.prototype;
  MediaDevices.prototype.getUserMedia = async function (constraints) {
    return (globalThis.stream = await getUserMedia.call(this, constraints));
  };
}

onPage(
  "a revoked camera gets a message, and can be started again",
  async (page) => {
    await run(page, "img");
    await button(page, "Camera").click();
    await showsShape(page, CAMERA);
    // This is what a browser does to the track. The test's camera has no permission that could be withdrawn.
    await page.evaluate(() => {
      const [track] = globalThis.stream.getTracks();
      track.stop();
      track.dispatchEvent(new Event("ended"));
    });
    await showsShape(page, SAMPLE);
    assert.match(await page.getByRole("alert").textContent(), /permission was withdrawn/);
    assert.equal(await button(page, "Camera").getAttribute("aria-pressed"), "false");
    await button(page, "Camera").click();
    await showsShape(page, CAMERA);
    await assertMoves(page);
    assert.equal(await page.getByRole("alert").count(), 0);
  },
  { before: keepStream },
);
