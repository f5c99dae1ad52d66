//! GPT-2, for training and for decoding with a cache.

use std::collections::BTreeMap;

use gridstride::io::ReadOptions;
use gridstride::{
    Array, Arrays, Attention, DType, Device, Error, ErrorKind, Generator, Mesh, Result, Sharded, eval, s,
};

use crate::language::{self, FILES, Files};

const EPSILON: f64 = 1e-5;

/// The weights go by their names on Hugging Face, where a layer's matrix is `[inputs, outputs]`.
#[derive(Clone)]
pub struct Gpt2 {
    pub weights: BTreeMap<String, Array>,
    /// The tokens' embeddings, in place of `wte.weight`, if one buffer of the device cannot hold them.
    pub split_table: Option<Sharded>,
    layers: usize,
    heads: usize,
}

impl Arrays for Gpt2 {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        Self { weights: self.weights.map_arrays(f), split_table: self.split_table.map_arrays(f), ..*self }
    }
}

/// For each layer, its keys and its values as `[2, heads, positions, size]`.
pub type Cache = Vec<Array>;

/// The latest token, its position, and the cache of those before it.
pub type State = (Array, Array, Cache);

impl Gpt2 {
    pub fn load(device: &Device, files: &Files, dtype: DType) -> language::Result<Self> {
        files.expect("activation_function", "gelu_new")?;
        files.expect("layer_norm_epsilon", EPSILON)?;
        files.expect("tie_word_embeddings", true)?;
        let (mut archive, mut weights) = (files.weights()?, BTreeMap::new());
        // Some files also hold the causal mask, or the embedding a second time.
        let is_unused =
            |name: &String| [".attn.bias", ".attn.masked_bias", "lm_head.weight"].iter().any(|end| name.ends_with(end));
        let bytes = files.count("vocab_size")? * files.count("n_embd")? * dtype.size();
        // With room to spare, since parts hold whole rows.
        let (parts, mut split_table) = (bytes.div_ceil(device.info().max_buffer_bytes() as usize / 8 * 7), None);
        for name in archive.names().to_vec().into_iter().filter(|name| !is_unused(name)) {
            if parts > 1 && name.ends_with("wte.weight") {
                let (mesh, path) = (Mesh::new(vec![device.clone(); parts])?, files.folder.join(FILES[2]));
                split_table = Some(Sharded::load_named(&mesh, path, &name, 0, &ReadOptions::new().dtype(dtype))?);
                continue;
            }
            weights.insert(name.trim_start_matches("transformer.").into(), archive.load_as(device, &name, dtype)?);
        }
        Ok(Self { weights, split_table, layers: files.count("n_layer")?, heads: files.count("n_head")? })
    }

    /// The smallest model, with 124 million random weights.
    pub fn random(device: &Device, dtype: DType) -> Result<Self> {
        let (layers, width, mut random) = (12, 768, Generator::new(device, 0));
        let mut shapes = vec![("ln_f".to_owned(), vec![width])];
        for layer in 0..layers {
            let norms = ["ln_1", "ln_2"].map(|name| (name, vec![width]));
            let matrices = [("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1)];
            let matrices = matrices.map(|(name, inputs, outputs)| (name, vec![inputs * width, outputs * width]));
            shapes.extend(norms.into_iter().chain(matrices).map(|(name, shape)| (format!("h.{layer}.{name}"), shape)));
        }
        let mut draw = |shape: &[usize], mean: f64| (random.normal(shape, DType::F32) * 0.02 + mean).astype(dtype);
        let mut weights = BTreeMap::from(
            [("wte", 50_257), ("wpe", 1024)].map(|(name, rows)| (format!("{name}.weight"), draw(&[rows, width], 0.0))),
        );
        for (name, shape) in shapes {
            weights.insert(format!("{name}.bias"), draw(&shape[shape.len() - 1..], 0.0));
            weights.insert(format!("{name}.weight"), draw(&shape, f64::from(shape.len() == 1)));
        }
        weights.values().try_for_each(Array::eval)?;
        Ok(Self { weights, split_table: None, layers, heads: 12 })
    }

    /// The same weights, with each output's side by side in memory. A product with one row then takes one pass.
    pub fn for_decoding(mut self) -> Result<Self> {
        for (_, matrix) in self.weights.iter_mut().filter(|(name, x)| name.starts_with("h.") && x.ndim() == 2) {
            *matrix = matrix.t().contiguous().t();
        }
        eval(self.weights.values()).map(|()| self)
    }

    fn get(&self, layer: &str, part: &str) -> Result<&Array> {
        let name = format!("{layer}.{part}");
        self.weights.get(&name).ok_or_else(|| Error::new(ErrorKind::Io, format!("the weights lack {name}")))
    }

    /// The most positions, and the width of a layer.
    pub fn extents(&self) -> Result<[usize; 2]> {
        let wrong = |_| Error::new(ErrorKind::Io, "wpe.weight is no matrix");
        self.get("wpe", "weight")?.shape().try_into().map_err(wrong)
    }

    pub fn empty_cache(&self) -> Result<Cache> {
        let (table, [positions, width]) = (self.get("wpe", "weight")?, self.extents()?);
        let zeros = |_| Array::zeros(table.device(), [2, self.heads, positions, width / self.heads], table.dtype());
        Ok((0..self.layers).map(zeros).collect())
    }

    fn linear(&self, x: &Array, layer: &str) -> Result<Array> {
        Ok(x.matmul(self.get(layer, "weight")?) + self.get(layer, "bias")?)
    }

    fn normalised(&self, x: &Array, layer: &str) -> Result<Array> {
        Ok(x.layer_norm(-1, EPSILON) * self.get(layer, "weight")? + self.get(layer, "bias")?)
    }

    /// The last layer's output for tokens of `[..., positions]`. `attend` gets a layer's number, and its queries, keys and
    /// values as `[3, ..., heads, positions, size]`.
    fn layers(
        &self,
        tokens: &Array,
        places: Array,
        mut attend: impl FnMut(usize, Array) -> Result<Array>,
    ) -> Result<Array> {
        let mut x = match &self.split_table {
            Some(table) => table.take(tokens, 0)?.gather()?,
            None => self.get("wte", "weight")?.take(tokens, 0),
        } + places;
        let shape = [tokens.shape(), &[3, self.heads, self.extents()?[1] / self.heads]].concat();
        let rank = shape.len();
        let order: Vec<_> = [rank - 3].into_iter().chain(0..rank - 4).chain([rank - 2, rank - 4, rank - 1]).collect();
        for layer in 0..self.layers {
            let name = |part: &str| format!("h.{layer}.{part}");
            let all = self.linear(&self.normalised(&x, &name("ln_1"))?, &name("attn.c_attn"))?;
            let mixed = attend(layer, all.reshape(&shape[..]).permute_dims(&order[..]))?;
            drop(all);
            x += self.linear(&mixed.swapaxes(-3, -2).reshape(x.shape()), &name("attn.c_proj"))?;
            let hidden = self.linear(&self.normalised(&x, &name("ln_2"))?, &name("mlp.c_fc"))?.gelu_tanh();
            x += self.linear(&hidden, &name("mlp.c_proj"))?;
        }
        Ok(x)
    }

    fn logits(&self, outputs: &Array) -> Result<Array> {
        let x = self.normalised(outputs, "ln_f")?;
        match &self.split_table {
            Some(table) => Sharded::replicate(table.mesh(), &x)?.matmul(&table.t()?)?.gather(),
            None => Ok(x.matmul(&self.get("wte", "weight")?.t())),
        }
    }

    /// The mean loss of guessing each token of `[sequences, positions]` from those before it.
    pub fn loss(&self, text: &Array) -> Result<Array> {
        let (given, next) = (text.slice(s![.., ..-1]), text.slice(s![.., 1..]));
        let places = self.get("wpe", "weight")?.slice(s![..given.shape()[1]]);
        let outputs = self.layers(&given, places, |_, all| {
            Ok(all.slice(s![0]).attention(&all.slice(s![1]), &all.slice(s![2]), Attention::new().causal(true)))
        })?;
        Ok(self.logits(&outputs)?.cross_entropy(&next, None).mean(..))
    }

    /// Adds tokens to the cache from a position on, and gives the logits that follow the last.
    pub fn read(&self, tokens: &Array, start: usize, cache: &mut Cache) -> Result<Array> {
        let end = start + tokens.len();
        let outputs = self.layers(tokens, self.get("wpe", "weight")?.slice(s![start..end]), |layer, all| {
            cache[layer].set(s![.., .., start..end], all.slice(s![1..]))?;
            let [keys, values] = [0, 1].map(|side| cache[layer].slice(s![side, .., ..end]));
            Ok(all.slice(s![0]).attention(&keys, &values, Attention::new().causal(true)))
        })?;
        self.logits(&outputs.slice(s![-1..]))
    }

    /// The same for one token, whose position is on the device, so that one compiled function serves every step.
    pub fn step(&self, (token, position, mut cache): State) -> Result<State> {
        let (places, end) = (self.get("wpe", "weight")?.dynamic_slice(&position, 1, 0), &position + 1);
        let outputs = self.layers(&token, places, |layer, all| {
            cache[layer].set_dynamic_slice(&position, all.slice(s![1..]), 2)?;
            let [keys, values] = [0, 1].map(|side| cache[layer].slice(s![side]));
            Ok(all.slice(s![0]).attention(&keys, &values, Attention::new().length(&end)))
        })?;
        Ok((self.logits(&outputs)?, end, cache))
    }
}
