// Embeds sentences with a small BERT, such as sentence-transformers/all-MiniLM-L6-v2, in a browser or under Node.

import { Tokenizer } from "@huggingface/tokenizers";
import { tidy } from "gridstride";

/** @typedef {import("gridstride").NDArray} NDArray */

/**
 * @param {import("gridstride").Device} device
 * @param {(file: string) => Promise<Response>} get a file of the model's folder
 * @returns {Promise<(sentences: string[]) => NDArray>} a function that gives a vector of length 1 for each sentence
 */
export async function loadEmbedder(device, get) {
  const json = async (/** @type {string} */ name) => (await get(`${name}.json`)).json();
  const [config, words, settings] = await Promise.all(["config", "tokenizer", "tokenizer_config"].map(json));
  const tokenizer = new Tokenizer(words, settings);
  const { arrays } = await device.loadArchive(get("model.safetensors"));
  const weight = (/** @type {string} */ name) => /** @type {NDArray} */ (arrays[name]);
  /** @type {(x: NDArray, layer: string) => NDArray} */
  const linear = (x, layer) => x.matmul(weight(`${layer}.weight`).T).add(weight(`${layer}.bias`));
  /** @type {(x: NDArray, block: string) => NDArray} */
  const normalised = (x, block) =>
    x.layerNorm(weight(`${block}.LayerNorm.weight`), weight(`${block}.LayerNorm.bias`), config.layer_norm_eps);

  /** @type {(x: NDArray, layer: string, length: NDArray) => NDArray} */
  function encode(x, layer, length) {
    const shape = [...x.shape.slice(0, 2), config.num_attention_heads, -1];
    const heads = (/** @type {string} */ part) =>
      linear(x, `${layer}.attention.self.${part}`).reshape(shape).swapaxes(1, 2);
    const mixed = heads("query").attention(heads("key"), heads("value"), { length }).swapaxes(1, 2).reshape(x.shape);
    const y = normalised(linear(mixed, `${layer}.attention.output.dense`).add(x), `${layer}.attention.output`);
    const hidden = linear(y, `${layer}.intermediate.dense`).gelu();
    return normalised(linear(hidden, `${layer}.output.dense`).add(y), `${layer}.output`);
  }

  return (sentences) =>
    tidy(() => {
      const rows = sentences.map((text) => tokenizer.encode(text).ids);
      const lengths = rows.map((row) => row.length);
      const [width, length] = [Math.max(...lengths), device.array(lengths, { dtype: "int32" })];
      const tokens = rows.map((row) => [...row, ...Array(width - row.length).fill(0)]);
      const table = (/** @type {string} */ kind) => weight(`embeddings.${kind}_embeddings.weight`);
      let x = table("word")
        .slice(tokens)
        .add(table("position").slice(`:${width}`))
        .add(table("token_type").slice(0));
      x = normalised(x, "embeddings");
      for (let layer = 0; layer < config.num_hidden_layers; layer++) x = encode(x, `encoder.layer.${layer}`, length);
      const counts = device.arange(width).less(length.slice(":, None"));
      const sums = counts.slice("..., None").where(x, 0).sum(1);
      return sums.div(sums.norm({ axis: -1, keepdims: true }));
    });
}
