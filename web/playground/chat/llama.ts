// A model of the Llama family, with a cache of keys and values whose length stays on the device.

import { consume, type Device, free, type NDArray, tidy } from "gridstride";

import type { Config } from "./config.ts";
import { type Bits, type Matrix, multiply, rowsOf, toMatrix } from "./matrix.ts";

interface Layer {
  attentionNorm: NDArray;
  queriesKeysValues: Matrix;
  mixing: Matrix;
  mlpNorm: NDArray;
  gateAndUp: Matrix;
  down: Matrix;
}

export interface Cache {
  layers: { keys: NDArray; values: NDArray }[];
  /** How many positions are filled. As an array, it can change between the calls of a compiled function. */
  length: NDArray;
}

export class Llama {
  readonly #device: Device;
  readonly #config: Config;
  readonly #embedding: Matrix;
  readonly #layers: Layer[];
  readonly #norm: NDArray;
  readonly #head: Matrix;

  /** Takes over the weights, which have the names of Hugging Face's checkpoints. */
  constructor(device: Device, config: Config, weights: Record<string, NDArray>, bits?: Bits) {
    const weight = (name: string): NDArray => {
      const found = weights[`${name}.weight`];
      if (!found) throw new Error(`the weights lack ${name}.weight`);
      return found;
    };
    // Matrices with the same input are joined, to make one product.
    const matrix = (names: string[], bits?: Bits): Matrix => {
      const parts = names.map(weight);
      const joined = tidy(() => toMatrix(device.concat(parts), bits));
      device.eval(joined);
      free(parts);
      return joined;
    };
    this.#device = device;
    this.#config = config;
    this.#layers = Array.from({ length: config.layers }, (_, index) => {
      const named = (name: string): string => `model.layers.${index}.${name}`;
      return {
        attentionNorm: weight(named("input_layernorm")),
        queriesKeysValues: matrix(["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"].map(named), bits),
        mixing: matrix([named("self_attn.o_proj")], bits),
        mlpNorm: weight(named("post_attention_layernorm")),
        gateAndUp: matrix(["mlp.gate_proj", "mlp.up_proj"].map(named), bits),
        down: matrix([named("mlp.down_proj")], bits),
      };
    });
    this.#norm = weight("model.norm");
    // Errors in these two go straight into the logits, so they keep 8 bits.
    this.#embedding = matrix(["model.embed_tokens"], bits && 8);
    this.#head = "lm_head.weight" in weights ? matrix(["lm_head"], bits && 8) : this.#embedding;
  }

  emptyCache(positions: number): Cache {
    const zeros = (): NDArray => this.#device.zeros([this.#config.keyHeads, positions, this.#config.headSize]);
    return {
      layers: this.#layers.map(() => ({ keys: zeros(), values: zeros() })),
      length: this.#device.zeros([], "int32"),
    };
  }

  /**
   * Gives the logits of what follows the tokens, and the cache with them added, which takes the old one's memory. At
   * most `bound` positions are then filled. Call it in `tidy` or `compile`, which free what it makes on the way.
   */
  read(tokens: NDArray, cache: Cache, bound: number): { logits: NDArray; cache: Cache } {
    const { heads, keyHeads, headSize, ropeBase, epsilon } = this.#config;
    const [count, start] = [tokens.size, cache.length];
    const positions = this.#device.arange(count).add(start);
    const length = start.add(BigInt(count));
    let x = rowsOf(this.#embedding, tokens);
    const layers = this.#layers.map((layer, index) => {
      const projected = multiply(x.rmsNorm(layer.attentionNorm, { eps: epsilon }), layer.queriesKeysValues);
      const all = projected.reshape([count, -1, headSize]).swapaxes(0, 1);
      const turned = all.slice(`:${heads + keyHeads}`).rope(positions, { base: ropeBase });
      const old = consume(cache.layers[index]!);
      const keys = old.keys.setDynamicSlice(start, turned.slice(`${heads}:`), { axis: 1 });
      const values = old.values.setDynamicSlice(start, all.slice(`${heads + keyHeads}:`), { axis: 1 });
      const [queries, seen] = [turned.slice(`:${heads}`), `:, :${bound}`];
      const mixed = queries.attention(keys.slice(seen), values.slice(seen), { causal: true, length });
      x = x.add(multiply(mixed.swapaxes(0, 1).reshape([count, -1]), layer.mixing));
      const [gate, up] = multiply(x.rmsNorm(layer.mlpNorm, { eps: epsilon }), layer.gateAndUp).split(2, { axis: -1 });
      x = x.add(multiply(gate!.silu().mul(up!), layer.down));
      return { keys, values };
    });
    const logits = multiply(x.slice("-1:").rmsNorm(this.#norm, { eps: epsilon }), this.#head);
    return { logits, cache: { layers, length } };
  }
}
