// A worker's side of a `Connection`.

import { expose } from "comlink";
import { type Device, type DeviceInfo, open } from "gridstride";

import { lossMessage, messageOf } from "./format.ts";

export type Status = { type: "opened"; info: DeviceInfo } | { type: "failed"; message: string };

const report = (status: Status): void => postMessage(status);

/** Opens a device, and lets the page call the methods of what `make` builds on it. */
export async function host(make: (device: Device) => object | Promise<object>): Promise<void> {
  try {
    const device = await open();
    expose(await make(device));
    report({ type: "opened", info: device.info });
    report({ type: "failed", message: lossMessage(await device.lost) });
  } catch (error) {
    report({ type: "failed", message: messageOf(error) });
  }
}
