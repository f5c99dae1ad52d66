// Holds the device and runs formulas, so that the page answers however long they take.

import { type Device, type ElementType, GridstrideError, type Inputs, type NDArray, open } from "gridstride";

import { lossMessage, messageOf } from "../shared/format.ts";
import type { Reply, Result, Task } from "./protocol.ts";
import { viewsOf } from "./views.ts";

const reply = (message: Reply): void => postMessage(message);
const reportBroken = (error: unknown): void => reply({ type: "broken", message: messageOf(error) });

function serve(device: Device): void {
  let img: NDArray;
  const perform = async ({ wanted, text, k, photo }: Task): Promise<Reply> => {
    if (photo) {
      img?.free();
      img = await upload(device, photo);
    }
    try {
      if (wanted === "kernels") return { type: "kernels", kernels: await device.record(text, { img, k }) };
      return { type: "result", result: await evaluate(device, text, { img, k }) };
    } catch (error) {
      // This throws if the fault is the device's and not the formula's.
      await device.wait();
      const span = error instanceof GridstrideError ? error.span : undefined;
      return { type: "failure", failure: { message: messageOf(error), span } };
    }
  };
  onmessage = ({ data }: MessageEvent<Task>) => perform(data).then(reply, reportBroken);
  void device.lost.then((reason) => reportBroken(lossMessage(reason)));
  reply({ type: "opened", info: device.info });
}

function upload(device: Device, photo: ImageBitmap): Promise<NDArray> {
  return device.scope(async (scope) => {
    const img = await scope.run("astype(rgba[..., :3], float32)", { rgba: scope.image(photo) });
    device.eval(img);
    await device.wait();
    photo.close();
    return img;
  });
}

function evaluate(device: Device, text: string, inputs: Inputs): Promise<Result> {
  return device.scope(async (scope) => {
    const formula = scope.parse(text);
    const run = async (): Promise<{ arrays: NDArray<ElementType>[]; ms: number }> => {
      const start = performance.now();
      const arrays = await scope.runAll<ElementType>(formula, inputs);
      device.eval(...arrays);
      await device.wait();
      return { arrays, ms: performance.now() - start };
    };
    const { kernelsCompiled } = device.counters();
    const first = await run();
    // The time leaves out the compiling of shaders.
    const compiled = device.info.backend === "webgpu" && device.counters().kernelsCompiled > kernelsCompiled;
    const { arrays, ms } = compiled ? await run() : first;
    return { views: await viewsOf(scope, arrays), ms };
  });
}

open().then(serve, reportBroken);
