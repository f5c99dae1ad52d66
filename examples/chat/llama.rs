//! A model of the Llama family, with a cache of keys and values whose length stays on the device.

use gridstride::{Array, Attention, DType, Device, Quantized, Rope, concat, s};

use crate::language::{Files, Result};

const GROUP: usize = 32;

/// Weights of `[outputs, inputs]`. The activations are `f32` in either case.
enum Matrix {
    Plain(Array),
    Quantized(Quantized),
}

impl Matrix {
    fn new(weights: Array, bits: Option<usize>) -> Result<Self> {
        weights.eval()?;
        Ok(bits.map_or(Ok(Self::Plain(weights.clone())), |bits| weights.quantize(bits, GROUP).map(Self::Quantized))?)
    }

    fn apply(&self, x: &Array) -> Array {
        match self {
            Self::Plain(weights) => x.matmul(&weights.t()),
            Self::Quantized(weights) => x.quantized_matmul(weights),
        }
    }

    fn rows(&self, tokens: &Array) -> Array {
        match self {
            Self::Plain(weights) => weights.take(tokens, 0).astype(DType::F32),
            Self::Quantized(weights) => weights.take(tokens),
        }
    }
}

struct Layer {
    norms: [Array; 2],
    queries_keys_values: Matrix,
    mixing: Matrix,
    gate_and_up: Matrix,
    down: Matrix,
}

pub struct Llama {
    embedding: Matrix,
    /// Unless the embedding serves for the logits too.
    head: Option<Matrix>,
    layers: Vec<Layer>,
    norm: Array,
    /// Those of the queries, those of the keys, and their size.
    heads: [usize; 3],
    epsilon: f64,
    rope: Rope,
}

/// The keys and the values of each layer, and how many positions of them are filled.
pub type Cache = (Vec<[Array; 2]>, Array);

impl Llama {
    pub fn load(device: &Device, files: &Files, bits: Option<usize>) -> Result<Self> {
        files.expect("hidden_act", "silu")?;
        ["rope_scaling", "attention_bias", "mlp_bias"].iter().try_for_each(|key| files.expect(key, false))?;
        let mut archive = files.weights()?;
        let has_head = archive.names().iter().any(|name| name == "lm_head.weight");
        let mut load = |name: &str| archive.load(device, &format!("{name}.weight"));
        let mut layers = Vec::new();
        for layer in 0..files.count("num_hidden_layers")? {
            let mut part = |name: &str| load(&format!("model.layers.{layer}.{name}"));
            let norms = [part("input_layernorm")?, part("post_attention_layernorm")?];
            // Matrices with the same input make one product.
            let mut matrix = |names: &[&str]| {
                Matrix::new(
                    concat(names.iter().map(|name| part(name)).collect::<gridstride::Result<Vec<_>>>()?, 0),
                    bits,
                )
            };
            layers.push(Layer {
                norms,
                queries_keys_values: matrix(&["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"])?,
                mixing: matrix(&["self_attn.o_proj"])?,
                gate_and_up: matrix(&["mlp.gate_proj", "mlp.up_proj"])?,
                down: matrix(&["mlp.down_proj"])?,
            });
        }
        // Errors in these go straight into the logits, so they keep 8 bits.
        let mut of_tokens = |name| Matrix::new(load(name)?, bits.map(|_| 8));
        let heads = files.count("num_attention_heads")?;
        let size = files.count("head_dim").or_else(|_| files.count("hidden_size").map(|width| width / heads))?;
        Ok(Self {
            embedding: of_tokens("model.embed_tokens")?,
            head: has_head.then(|| of_tokens("lm_head")).transpose()?,
            norm: load("model.norm")?,
            layers,
            heads: [heads, files.count("num_key_value_heads").unwrap_or(heads), size],
            epsilon: files.number("rms_norm_eps")?,
            rope: Rope::new().base(files.number("rope_theta")?),
        })
    }

    pub fn empty_cache(&self, positions: usize) -> Cache {
        let device = self.norm.device();
        let zeros = || Array::zeros(device, [self.heads[1], positions, self.heads[2]], DType::F32);
        (self.layers.iter().map(|_| [zeros(), zeros()]).collect(), Array::scalar(device, 0))
    }

    /// Adds tokens to the cache, and gives the last layer's output for each. At most `bound` positions are then filled.
    pub fn read(&self, tokens: &Array, bound: usize, (cache, start): &mut Cache) -> gridstride::Result<Array> {
        let (count, [heads, shared, size]) = (tokens.len(), self.heads);
        let positions = Array::arange(tokens.device(), 0, count, 1, DType::I32) + &*start;
        let (end, mut x) = (&*start + count, self.embedding.rows(tokens));
        for (layer, [keys, values]) in self.layers.iter().zip(cache) {
            let all = layer.queries_keys_values.apply(&self.normalised(&x, &layer.norms[0]));
            let all = all.reshape([count, heads + 2 * shared, size]).swapaxes(0, 1);
            let turned = all.slice(s![..heads + shared]).rope(&positions, self.rope);
            keys.set_dynamic_slice(&*start, turned.slice(s![heads..]), 1)?;
            values.set_dynamic_slice(&*start, all.slice(s![heads + shared..]), 1)?;
            let [keys, values] = [keys, values].map(|side| side.slice(s![.., ..bound]));
            let mixed = turned.slice(s![..heads]).attention(&keys, &values, Attention::new().causal(true).length(&end));
            x += layer.mixing.apply(&mixed.swapaxes(0, 1).reshape([count, heads * size]));
            let halves = layer.gate_and_up.apply(&self.normalised(&x, &layer.norms[1])).split(2, -1)?;
            x += layer.down.apply(&(halves[0].silu() * &halves[1]));
        }
        *start = end;
        Ok(x)
    }

    pub fn logits(&self, outputs: &Array) -> Array {
        self.head.as_ref().unwrap_or(&self.embedding).apply(&self.normalised(outputs, &self.norm))
    }

    fn normalised(&self, x: &Array, weight: &Array) -> Array {
        x.rms_norm(-1, self.epsilon) * weight
    }
}
