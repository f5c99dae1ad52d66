// A tiny random model of the Llama family: its files, and its answers by a plain forward pass.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [WIDTH, INNER, LAYERS, HEADS, KEY_HEADS, HEAD_SIZE] = [32, 64, 2, 4, 2, 8];
const [EPSILON, ROPE_BASE] = [1e-5, 500];
const MARKERS = ["<|im_start|>", "<|im_end|>"];
const [START, END] = [0, 1];
const range = (length) => Array.from({ length }, (_, index) => index);
/** A text is encoded by its characters, so only the model can say the last token. */
const TOKENS = [...MARKERS, "\n", ...range(95).map((index) => String.fromCharCode(32 + index)), "<hr>"];

export const CONFIG = {
  model_type: "llama",
  hidden_size: WIDTH,
  num_hidden_layers: LAYERS,
  num_attention_heads: HEADS,
  num_key_value_heads: KEY_HEADS,
  max_position_embeddings: 400,
  rms_norm_eps: EPSILON,
  rope_theta: ROPE_BASE,
};

const BYTE_LEVEL = { type: "ByteLevel", add_prefix_space: false, trim_offsets: true, use_regex: true };
const FLAGS = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
export const TOKENIZER = {
  version: "1.0",
  added_tokens: MARKERS.map((content, id) => ({ id, content, ...FLAGS })),
  normalizer: null,
  pre_tokenizer: BYTE_LEVEL,
  post_processor: null,
  decoder: BYTE_LEVEL,
  model: {
    type: "BPE",
    vocab: Object.fromEntries(TOKENS.map((token, id) => [{ " ": "Ġ", "\n": "Ċ" }[token] ?? token, id])),
    merges: [],
  },
};

/** Each 32 weights in a row span 16 even levels, so that `bfloat16` and 4 bits hold them exactly. */
export function randomWeights(seed) {
  const level = () => (seed = (seed * 48271) % 2147483647) % 16;
  const matrix = (rows, columns) =>
    range(rows).map((row) => range(columns).map((column) => (([0, 15][(row + column) % 32] ?? level()) - 7.5) / 16));
  const norm = () => range(WIDTH).map(() => 0.5 + level() / 16);
  const layers = range(LAYERS).flatMap((layer) =>
    Object.entries({
      input_layernorm: norm(),
      "self_attn.q_proj": matrix(WIDTH, WIDTH),
      "self_attn.k_proj": matrix(KEY_HEADS * HEAD_SIZE, WIDTH),
      "self_attn.v_proj": matrix(KEY_HEADS * HEAD_SIZE, WIDTH),
      "self_attn.o_proj": matrix(WIDTH, WIDTH),
      post_attention_layernorm: norm(),
      "mlp.gate_proj": matrix(INNER, WIDTH),
      "mlp.up_proj": matrix(INNER, WIDTH),
      "mlp.down_proj": matrix(WIDTH, INNER),
    }).map(([name, values]) => [`model.layers.${layer}.${name}`, values]),
  );
  return {
    "model.embed_tokens": matrix(TOKENS.length, WIDTH),
    ...Object.fromEntries(layers),
    "model.norm": norm(),
    lm_head: matrix(TOKENS.length, WIDTH),
  };
}

/** The same model, but it never ends its answer. */
export function endless(weights) {
  return { ...weights, lm_head: weights.lm_head.with(END, Array(WIDTH).fill(0)) };
}

export function safetensors(weights) {
  const header = {};
  const halves = [];
  for (const [name, values] of Object.entries(weights)) {
    const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
    const start = 2 * halves.length;
    halves.push(...new Uint32Array(Float32Array.from(values.flat()).buffer).map((bits) => bits >>> 16));
    header[`${name}.weight`] = { dtype: "BF16", shape, data_offsets: [start, 2 * halves.length] };
  }
  const text = Buffer.from(JSON.stringify(header));
  const length = BigUint64Array.of(BigInt(text.length));
  return Buffer.concat([Buffer.from(length.buffer), text, Buffer.from(Uint16Array.from(halves).buffer)]);
}

/** Writes each file that is not `undefined`, as JSON unless it is a buffer. */
export function writeFolder(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, contents] of Object.entries(files)) {
    if (contents) writeFileSync(join(folder, name), Buffer.isBuffer(contents) ? contents : JSON.stringify(contents));
  }
}

const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
const times = (matrix, x) => matrix.map((row) => dot(row, x));
const plus = (a, b) => a.map((value, index) => value + b[index]);
const headOf = (x, head) => x.slice(head * HEAD_SIZE, (head + 1) * HEAD_SIZE);

function normalised(x, weights) {
  const size = Math.sqrt(dot(x, x) / x.length + EPSILON);
  return x.map((value, index) => (value / size) * weights[index]);
}

function rotated(x, position) {
  const half = HEAD_SIZE / 2;
  return x.map((value, index) => {
    const angle = position / ROPE_BASE ** ((index % half) / half);
    const partner = index % HEAD_SIZE < half ? -x[index + half] : x[index - half];
    return value * Math.cos(angle) + partner * Math.sin(angle);
  });
}

function attend(query, keys, values) {
  return range(HEADS).flatMap((head) => {
    const shared = Math.floor((head * KEY_HEADS) / HEADS);
    const shares = keys.map((key) => Math.exp(dot(headOf(query, head), headOf(key, shared)) / Math.sqrt(HEAD_SIZE)));
    const total = shares.reduce((a, b) => a + b);
    const column = (index) => values.map((value) => value[shared * HEAD_SIZE + index]);
    return range(HEAD_SIZE).map((index) => dot(shares, column(index)) / total);
  });
}

/** Gives a function that takes the tokens one by one, and gives the likeliest next one. */
function reader(weights) {
  const past = range(LAYERS).map(() => ({ keys: [], values: [] }));
  return (token) => {
    let x = weights["model.embed_tokens"][token];
    past.forEach(({ keys, values }, layer) => {
      const part = (name) => weights[`model.layers.${layer}.${name}`];
      const [seen, position] = [normalised(x, part("input_layernorm")), keys.length];
      keys.push(rotated(times(part("self_attn.k_proj"), seen), position));
      values.push(times(part("self_attn.v_proj"), seen));
      const query = rotated(times(part("self_attn.q_proj"), seen), position);
      x = plus(x, times(part("self_attn.o_proj"), attend(query, keys, values)));
      const mixed = normalised(x, part("post_attention_layernorm"));
      const up = times(part("mlp.up_proj"), mixed);
      const gated = times(part("mlp.gate_proj"), mixed).map(
        (gate, index) => (gate * up[index]) / (1 + Math.exp(-gate)),
      );
      x = plus(x, times(part("mlp.down_proj"), gated));
    });
    const logits = times(weights.lm_head ?? weights["model.embed_tokens"], normalised(x, weights["model.norm"]));
    return logits.indexOf(Math.max(...logits));
  };
}

/** The greedy answer to some messages, of which the first and the last are the user's. */
export function answer(weights, messages) {
  const encode = (text) => Array.from(text, (character) => TOKENS.indexOf(character));
  const turns = messages.map((text, index) => `${index % 2 ? "assistant" : "user"}\n${text}`);
  const said = ["system\nYou are a helpful assistant.", ...turns].flatMap((text) => [
    START,
    ...encode(text),
    END,
    ...encode("\n"),
  ]);
  const prompt = [...said, START, ...encode("assistant\n")];
  const read = reader(weights);
  const tokens = [prompt.map(read).at(-1)];
  while (tokens.at(-1) !== END && prompt.length + tokens.length < CONFIG.max_position_embeddings) {
    tokens.push(read(tokens.at(-1)));
  }
  return tokens.map((token) => (token > END ? TOKENS[token] : "")).join("");
}
