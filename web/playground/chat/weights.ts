// Loads a model's weights, from one safetensors file or from several with an index.

import type { Device, NDArray } from "gridstride";

import { type Folder, missing } from "./folder.ts";

type Weights = Record<string, NDArray>;

const WHOLE = "model.safetensors";
const INDEX = "model.safetensors.index.json";

export async function loadWeights(device: Device, folder: Folder): Promise<Weights> {
  const load = async (name: string): Promise<Weights | undefined> =>
    (await folder.read(name, (stream) => device.loadArchive(stream)))?.arrays;
  const whole = await load(WHOLE);
  if (whole) return whole;
  const index = (await folder.readJson<{ weight_map?: Record<string, string> }>(INDEX)) ?? missing(WHOLE);
  const weights: Weights = {};
  for (const name of new Set(Object.values(index.weight_map ?? {}))) {
    Object.assign(weights, (await load(name)) ?? missing(name));
  }
  return weights;
}
