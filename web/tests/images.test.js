import assert from "node:assert/strict";
import { test } from "node:test";

import { decodeDataUrl, matchEach, onBoth, onDevice, PATIENCE } from "./harness.js";

onBoth(
  "every kind of image gives its pixels",
  async (device) => {
    const results = [];
    // With and without padding at the end of a row.
    for (const width of [64, 67]) {
      const bytes = Uint8ClampedArray.from({ length: 3 * width * 4 }, (_, i) => (i % 4 === 3 ? 255 : (i * 7) % 256));
      const data = new ImageData(bytes, width);
      const canvas = Object.assign(document.createElement("canvas"), { width, height: 3 });
      canvas.getContext("2d").putImageData(data, 0, 0);
      const image = Object.assign(new Image(10, 10), { src: canvas.toDataURL() });
      await image.decode();
      const frame = new VideoFrame(canvas, { timestamp: 0 });
      for (const source of [data, canvas, image, frame, await createImageBitmap(data)]) {
        const array = device.image(source);
        const same = String(await array.read()) === String(bytes);
        results.push([source.constructor.name, String(array.shape) === `3,${width},4` && same]);
      }
      frame.close();
    }
    return results;
  },
  (results) => assert.deepEqual([results.length, results.filter(([, right]) => !right)], [10, []]),
);

onBoth(
  "arrays of one to four channels become pixels",
  async (device) => {
    const results = [];
    const canvas = new OffscreenCanvas(1, 1);
    for (const formula of [
      "[[-4.0, 1.5], [nan, 300]] * ones(1)",
      "astype([[-4, 7, 300]], int32)",
      "astype([[[True], [False]]], bool)",
      "astype([[[255, 51]]], uint8)",
      "astype([[[1, 2, 3]], [[4, 5, 6]]], uint32)[::-1]",
      "astype([[[255, 0, 100, 51]]], float32)",
    ]) {
      const array = await device.run(formula);
      const image = await array.toImageData();
      await array.draw(canvas);
      const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
      copy.drawImage(canvas, 0, 0);
      results.push([image.width, [...image.data], [...copy.getImageData(0, 0, canvas.width, canvas.height).data]]);
    }
    return results;
  },
  (results) => {
    const grey = (...levels) => levels.flatMap((level) => [level, level, level, 255]);
    const expected = [
      [2, grey(0, 2, 0, 255)],
      [3, grey(0, 7, 255)],
      [2, grey(255, 0)],
      [1, [255, 255, 255, 51]],
      [1, [4, 5, 6, 255, 1, 2, 3, 255]],
      [1, [255, 0, 100, 51]],
    ];
    assert.deepEqual(
      results,
      expected.map(([width, pixels]) => [width, pixels, pixels]),
    );
  },
);

onBoth(
  "what is no image, or no canvas for it, is refused",
  async (device, failure) => {
    const x = await device.run("ones((2, 2))");
    const taken = new OffscreenCanvas(1, 1);
    taken.getContext("bitmaprenderer");
    return [
      await failure(() => device.image(new Image())),
      await failure(() => device.image("cat.png")),
      await failure(() => device.image({ width: 2, height: 2 })),
      await failure(() => device.array([1, 2]).toImageData()),
      await failure(() => x.draw(taken)),
      await failure(() => x.draw(null)),
      await failure(async () =>
        (await device.run("x[i]", { x, i: device.array(Int32Array.of(2)) })).draw(new OffscreenCanvas(1, 1)),
      ),
      String(await x.read()),
    ];
  },
  (errors) =>
    matchEach(errors, [
      /no pixels/,
      /image needs/,
      /^TypeError/,
      /has \[2\]/,
      /has a context/,
      /needs a canvas/,
      /^Index: /,
      /^1,1,1,1$/,
    ]),
);

test("filtering video onto a canvas moves nothing through the host", PATIENCE, async () => {
  const { calls, counters, shown } = await onDevice("webgpu", async (device) => {
    const screen = Object.assign(document.createElement("canvas"), { width: 100, height: 60 }).getContext("2d");
    const video = Object.assign(document.createElement("video"), { muted: true });
    video.srcObject = screen.canvas.captureStream();
    const present = (red) => {
      screen.fillStyle = `rgb(${red} 100 200)`;
      screen.fillRect(0, 0, 100, 60);
      return new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    };
    await Promise.all([video.play(), present(0)]);

    const calls = [];
    for (const [{ prototype }, name] of [
      [GPUBuffer, "mapAsync"],
      [CanvasRenderingContext2D, "getImageData"],
      [OffscreenCanvasRenderingContext2D, "getImageData"],
      [VideoFrame, "copyTo"],
    ]) {
      prototype[name] = () => calls.push(name);
    }
    const canvas = document.body.appendChild(document.createElement("canvas"));
    const filter = device.parse("255 - x[1:, 1:, :3]");
    const shown = [];
    for (const red of [40, 80, 120, 160]) {
      await present(red);
      await device.scope(async (scope) => (await scope.run(filter, { x: scope.image(video) })).draw(canvas));
      await device.ready();
      shown.push(canvas.toDataURL());
    }
    return { calls, counters: device.counters(), shown };
  });
  assert.deepEqual([calls, counters.bytesDownloaded, counters.bytesUploaded], [[], 0, 0]);
  const pixels = shown.map((url) => [...decodeDataUrl(url).data.subarray(-4)]);
  assert.deepEqual(
    pixels,
    [215, 175, 135, 95].map((red) => [red, 155, 55, 255]),
  );
});
