// The header's word on the device.

import type { DeviceInfo } from "gridstride";

import { byId, element, say } from "./dom.ts";
import { dismiss, mention } from "./notices.ts";

export function showDevice({ backend, name, emulated, fallbackReason }: DeviceInfo): void {
  if (byId("device").dataset.backend === backend) return;
  byId("device").dataset.backend = backend;
  const [kind, detail] =
    backend === "cpu" ? ["CPU", "WebAssembly"] : ["WebGPU", name + (emulated ? " (software)" : "")];
  byId("device").replaceChildren(kind, element("span", {}, ` · ${detail}`));
  if (fallbackReason) mention("fallback", `Running on the CPU, which is slower: ${fallbackReason}`);
  else dismiss("fallback");
}

export function showNoDevice(): void {
  delete byId("device").dataset.backend;
  say("device", "No device");
}
