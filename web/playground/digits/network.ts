// A small convolutional network that reads digits of 8 × 8 pixels.

import { type Device, type NDArray, tidy } from "gridstride";

interface Layer {
  weights: NDArray;
  bias: NDArray;
}

export type Network = Record<"first" | "second" | "last", Layer>;

export function randomNetwork(device: Device): Network {
  const layer = (outputs: number, inputs: number[], seed: number): Layer => {
    // The weights shrink with the number of inputs, as He et al. advise.
    const spread = Math.sqrt(2 / inputs.reduce((count, extent) => count * extent));
    return { weights: device.normal([outputs, ...inputs], seed).mul(spread), bias: device.zeros(outputs) };
  };
  return tidy(() => ({ first: layer(16, [1, 3, 3], 1), second: layer(32, [16, 3, 3], 2), last: layer(10, [128], 3) }));
}

/** Ten scores for each of the images, which are `[count, 1, 8, 8]`. */
export function logits({ first, second, last }: Network, images: NDArray): NDArray {
  const features = convolveAndPool(second, convolveAndPool(first, images));
  return features.reshape([-1, 128]).matmul(last.weights.T).add(last.bias);
}

function convolveAndPool({ weights, bias }: Layer, x: NDArray): NDArray {
  const sums = x.conv2d(weights, { padding: 1 }).add(bias.reshape([-1, 1, 1]));
  return sums.relu().maxPool2d(2);
}
