// Holds the model, so that the page answers while it works.

import { proxy, type ProxyMarked } from "comlink";
import type { Device } from "gridstride";

import { host } from "../shared/host.ts";
import { Assistant } from "./assistant.ts";
import type { Progress } from "./folder.ts";
import type { Bits } from "./matrix.ts";
import type { Source } from "./source.ts";

export interface Host {
  load(
    source: Source,
    bits: Bits | undefined,
    onProgress: (progress: Progress) => void,
  ): Promise<Assistant & ProxyMarked>;
}

void host((device: Device): Host => ({
  load: async (source, bits, onProgress) => proxy(await Assistant.load(device, source, bits, onProgress)),
}));
