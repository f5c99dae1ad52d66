import { open } from "gridstride";

void open().then(async (device) => {
  const canvas = new OffscreenCanvas(1, 1);
  await (await device.run("full((1, 1, 3), 7) * [1, 2, 3]")).draw(canvas);
  postMessage(`worker ${device.info.backend} ${(await device.image(canvas).read()).join()}`);
});
