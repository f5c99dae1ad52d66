// What a model's config.json says, if this page can run it.

export interface Config {
  layers: number;
  /** Those of the queries. Several may share a head of the keys and values. */
  heads: number;
  keyHeads: number;
  headSize: number;
  positions: number;
  epsilon: number;
  ropeBase: number;
}

/** The settings that the model's code takes for granted. */
const ASSUMED = {
  hidden_act: "silu",
  attention_bias: false,
  mlp_bias: false,
  rope_scaling: null,
  rope_type: "default",
  rope_interleaved: false,
  quantization_config: null,
};

export function parseConfig(file: Record<string, unknown>): Config {
  // From version 5, Transformers groups the settings of the rotation.
  const json: Record<string, unknown> = { ...file, ...(file.rope_parameters as object | undefined) };
  if (json.model_type !== "llama") {
    throw new Error(`this page runs models of the type "llama", not ${JSON.stringify(json.model_type ?? null)}`);
  }
  for (const [key, usual] of Object.entries(ASSUMED)) {
    if ((json[key] ?? usual) === usual) continue;
    throw new Error(`this page does not support ${JSON.stringify(json[key])} as ${key} in config.json`);
  }
  const positive = (key: string, fallback?: number): number => {
    const value = json[key] ?? fallback;
    if (typeof value === "number" && value > 0) return value;
    throw new Error(`config.json lacks a positive number as ${key}`);
  };
  const heads = positive("num_attention_heads");
  return {
    layers: positive("num_hidden_layers"),
    heads,
    keyHeads: positive("num_key_value_heads", heads),
    headSize: positive("head_dim", positive("hidden_size") / heads),
    positions: positive("max_position_embeddings"),
    epsilon: positive("rms_norm_eps"),
    ropeBase: positive("rope_theta", 10_000),
  };
}
