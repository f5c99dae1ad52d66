// Trains the network, a few steps at a time.

import type { Device, NDArray, Optimizer } from "gridstride";
import { adam, compile, consume, free, momentum, rmsprop, sgd, tidy, valueAndGrad } from "gridstride";

import type { Digit } from "./data.ts";
import { logits, type Network, randomNetwork } from "./network.ts";

const OPTIMIZERS = { adam, momentum, rmsprop, sgd };

export interface Settings {
  method: keyof typeof OPTIMIZERS;
  learningRate: number;
  batchSize: number;
}

/** How the network does on the held-out digits. */
export interface Score {
  loss: number;
  accuracy: number;
  guesses: number[];
  bytesInUse: number;
}

interface Examples {
  images: NDArray;
  labels: NDArray;
}

const lossAndGradient = compile(
  valueAndGrad((network: Network, { images, labels }: Examples) => logits(network, images).crossEntropy(labels).mean()),
);

const judge = compile((network: Network, { images, labels }: Examples) => {
  const scores = logits(network, images);
  const guesses = scores.argmax(1);
  return { loss: scores.crossEntropy(labels).mean(), accuracy: guesses.equal(labels).mean(), guesses };
});

export class Trainer {
  readonly heldOutDigits: Digit[];
  readonly #device: Device;
  readonly #training: Examples;
  readonly #heldOut: Examples;
  #network: Network;
  #optimizer: Optimizer<Network> | undefined;
  #method: Settings["method"] | undefined;
  #steps = 0;

  constructor(device: Device, training: Digit[], heldOut: Digit[]) {
    this.heldOutDigits = heldOut;
    this.#device = device;
    this.#training = upload(device, training);
    this.#heldOut = upload(device, heldOut);
    this.#network = randomNetwork(device);
  }

  reset(): void {
    free(this.#network, this.#optimizer);
    this.#network = randomNetwork(this.#device);
    this.#optimizer = this.#method = undefined;
    this.#steps = 0;
  }

  /** Takes so many steps, and gives the mean of their losses. */
  train(steps: number, settings: Settings): Promise<number> {
    const optimizer = this.#optimizerFor(settings);
    const losses = Array.from({ length: steps }, () => this.#step(optimizer, settings.batchSize));
    return tidy(() => this.#device.stack(consume(losses)).mean().item());
  }

  async score(): Promise<Score> {
    const [loss, accuracy, guesses] = await tidy(() => {
      const { loss, accuracy, guesses } = judge(this.#network, this.#heldOut);
      return Promise.all([loss.item(), accuracy.item(), guesses.toList()]);
    });
    return { loss, accuracy, guesses: guesses as number[], bytesInUse: this.#device.counters().bytesInUse };
  }

  /** The chance that these pixels are each of the ten digits. */
  async read(pixels: number[]): Promise<number[]> {
    const chances = tidy(() => {
      const image = this.#device.array(pixels, { shape: [1, 1, 8, 8] });
      return logits(this.#network, image).slice(0).softmax().toList();
    });
    return (await chances) as number[];
  }

  #step(optimizer: Optimizer<Network>, batchSize: number): NDArray {
    const { images, labels } = this.#training;
    const [network, loss] = tidy(() => {
      // Drawn out here, since a seed inside a compiled function would never change.
      const rows = this.#device.integers(0, labels.size, [batchSize], this.#steps++);
      const batch = { images: images.take(rows, 0), labels: labels.take(rows, 0) };
      const [loss, gradient] = lossAndGradient(this.#network, batch);
      return [optimizer.step(consume(this.#network), gradient), loss];
    });
    this.#network = network;
    return loss;
  }

  #optimizerFor({ method, learningRate }: Settings): Optimizer<Network> {
    if (!this.#optimizer || method !== this.#method) {
      this.#optimizer?.free();
      this.#optimizer = OPTIMIZERS[method](this.#network);
      this.#method = method;
    }
    this.#optimizer.setLearningRate(learningRate);
    return this.#optimizer;
  }
}

function upload(device: Device, digits: Digit[]): Examples {
  const [pixels, labels] = [digits.flatMap(({ pixels }) => pixels), digits.map(({ label }) => label)];
  return {
    images: device.array(pixels, { shape: [digits.length, 1, 8, 8] }),
    labels: device.array(labels, { dtype: "int32" }),
  };
}
