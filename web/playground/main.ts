import { type DeviceInfo, open } from "gridstride";

import { offerBenchmark } from "./benchmark.ts";
import { byId, messageOf, say } from "./dom.ts";
import { Picture } from "./picture.ts";

function announce({ backend, name, emulated, fallbackReason }: DeviceInfo): void {
  byId("device").dataset.backend = backend;
  say("device", backend === "cpu" ? "CPU · WebAssembly" : `WebGPU · ${name}${emulated ? " (software)" : ""}`);
  if (fallbackReason)
    say("notice", `Running on the CPU, which is slower, because WebGPU is not available: ${fallbackReason}`);
}

try {
  const device = await open();
  announce(device.info);
  offerBenchmark(device, new Picture(device));
} catch (error) {
  say("device", "No device");
  say("notice", messageOf(error));
}
