// What Firefox and older Chrome do differently. `FIREFOX` chooses the version.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { openFirefox } from "../tools/firefox.js";
import { onDevice, PATIENCE } from "./harness.js";

let firefox;
before(async () => (firefox = await openFirefox({ webgpu: true })));
after(() => firefox?.close());

const inFirefox = (body) => firefox.evaluate(`gridstride.open({ backend: "webgpu" }).then(${body})`);
const sums = async (device) => [...(await (await device.run("cumsum(x)", { x: device.array([1, 2, 3]) })).read())];

test("Firefox opens WebGPU", PATIENCE, async () => assert.deepEqual(await inFirefox(sums), [1, 3, 6]));

test("Firefox takes a video and its frames", PATIENCE, async () => {
  const images = await inFirefox(async (device) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 66, height: 32 });
    const paint = () => {
      const context = canvas.getContext("2d");
      context.fillStyle = "rgb(200 40 10)";
      context.fillRect(0, 0, 66, 16);
      context.fillStyle = "rgb(20 90 220)";
      context.fillRect(0, 16, 66, 16);
    };
    paint();
    const painting = setInterval(paint, 20);
    const video = Object.assign(document.createElement("video"), { srcObject: canvas.captureStream(), muted: true });
    await video.play();
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    const frame = new VideoFrame(canvas, { timestamp: 0 });
    const arrays = [device.image(video), device.image(frame)];
    frame.close();
    clearInterval(painting);
    const corners = async (x) => [...x.shape, ...(await (await device.run("x[::31, 65]", { x })).read())];
    return Promise.all(arrays.map(corners));
  });
  assert.deepEqual(images, Array(2).fill([32, 66, 4, 200, 40, 10, 255, 20, 90, 220, 255]));
});

test("Firefox draws", PATIENCE, async () => {
  const pixels = await inFirefox(async (device) => {
    const canvas = document.body.appendChild(document.createElement("canvas"));
    await device.array([255, 0, 10, 1, 2, 3], { shape: [1, 2, 3], dtype: "uint8" }).draw(canvas);
    const copy = new OffscreenCanvas(2, 1).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    return [...copy.getImageData(0, 0, 2, 1).data];
  });
  assert.deepEqual(pixels, [255, 0, 10, 255, 1, 2, 3, 255]);
});

test("Firefox gives the line of a shader's fault", PATIENCE, async () => {
  const message = await inFirefox((device) =>
    device.define("twice", ["x"], "\n\nreturn x + missing;").catch((error) => error.message),
  );
  assert.match(message, /^twice: .*:3:12 .*missing/s);
});

test("a Chrome that knows fewer limits than wgpu opens WebGPU", PATIENCE, async () => {
  const beOld = () => {
    const newer = /In(Vertex|Fragment)Stage$/;
    for (const name of Object.keys(GPUSupportedLimits.prototype)) {
      if (newer.test(name)) delete GPUSupportedLimits.prototype[name];
    }
    const { requestDevice } = GPUAdapter.prototype;
    globalThis.ownMethod = GPUAdapter.prototype.requestDevice = async function (descriptor) {
      if (Object.keys(descriptor.requiredLimits).some((name) => newer.test(name))) throw new Error("unknown limit");
      return requestDevice.call(this, descriptor);
    };
  };
  assert.deepEqual(await onDevice("webgpu", sums, beOld), [1, 3, 6]);
  assert.ok(await onDevice("webgpu", () => GPUAdapter.prototype.requestDevice === globalThis.ownMethod, beOld));
});
