//! Finds the sentences that are closest in meaning to a question, by the embeddings of a small BERT.
//!
//! ```sh
//! cargo run --release --features io --example embed -- [FOLDER-OR-NAME] [--sentences FILE] [--query TEXT]
//! ```

mod language;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use gridstride::{Array, Attention, Axes, DType, Device, concat, io, s};
use language::{Files, Result, upload};
use tokenizers::EncodeOptions;

const BATCH: usize = 32;
const SENTENCES: &str = "\
The train to the coast leaves at nine.
Knead the dough until it is smooth, and let it rise for an hour.
A kitten fell asleep on the warm windowsill.
Graphics cards run thousands of threads at once.
The central bank left interest rates unchanged.
Heavy rain is expected in the mountains tonight.";

#[derive(Parser)]
struct Options {
    /// A folder, or a name on Hugging Face
    #[arg(default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,
    /// A file with one sentence on each line
    #[arg(long, value_name = "FILE")]
    sentences: Option<PathBuf>,
    #[arg(long, default_value = "How do I bake bread?")]
    query: String,
    /// How many sentences to print
    #[arg(long, default_value_t = 3)]
    best: usize,
    /// Saves the sentences' embeddings, such as to an .npy file
    #[arg(long, value_name = "FILE")]
    embeddings: Option<PathBuf>,
}

struct Bert {
    device: Device,
    files: Files,
    weights: HashMap<String, Array>,
}

impl Bert {
    fn load(device: &Device, files: Files) -> Result<Self> {
        let (mut archive, mut weights) = (files.weights()?, HashMap::new());
        for name in archive.names().to_vec().into_iter().filter(|name| !name.ends_with("position_ids")) {
            weights.insert(name.trim_start_matches("bert.").into(), archive.load_as(device, &name, DType::F32)?);
        }
        Ok(Self { device: device.clone(), files, weights })
    }

    fn get(&self, layer: &str, part: &str) -> Result<&Array> {
        Ok(self.weights.get(&format!("{layer}.{part}")).ok_or_else(|| format!("the weights lack {layer}.{part}"))?)
    }

    fn linear(&self, x: &Array, layer: &str) -> Result<Array> {
        Ok(x.matmul(&self.get(layer, "weight")?.t()) + self.get(layer, "bias")?)
    }

    fn normalised(&self, x: &Array, block: &str) -> Result<Array> {
        let layer = format!("{block}.LayerNorm");
        Ok(x.layer_norm(-1, self.files.number("layer_norm_eps")?) * self.get(&layer, "weight")?
            + self.get(&layer, "bias")?)
    }

    /// A vector of length 1 for each sentence. The tokenizer cuts long ones short.
    fn embed(&self, sentences: &[&str]) -> Result<Array> {
        let options = EncodeOptions::default().with_encode_special_tokens(true).without_padding();
        let encode = |text: &&str| Ok(self.files.tokenizer.encode(*text, &options).wait()?[0].ids().to_vec());
        let mut rows = sentences.iter().map(encode).collect::<Result<Vec<_>>>()?;
        let lengths = upload(&self.device, &rows.iter().map(|row| row.len() as u32).collect::<Vec<_>>());
        let (count, width) = (rows.len(), rows.iter().map(Vec::len).max().unwrap_or(0));
        rows.iter_mut().for_each(|row| row.resize(width, 0));

        let table = |kind| self.get(&format!("embeddings.{kind}_embeddings"), "weight");
        let x = table("word")?.take(&upload(&self.device, &rows.concat()).reshape([count, width]), 0);
        let x = x + table("position")?.slice(s![..width]) + table("token_type")?.slice(s![0]);
        let (mut x, heads) = (self.normalised(&x, "embeddings")?, self.files.count("num_attention_heads")?);
        for layer in 0..self.files.count("num_hidden_layers")? {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let [q, k, v] = ["query", "key", "value"].map(|part| {
                let y = self.linear(&x, &name(&format!("attention.self.{part}")))?;
                Result::Ok(y.reshape([count as isize, width as isize, heads as isize, -1]).swapaxes(1, 2))
            });
            let mixed = q?.attention(&k?, &v?, Attention::new().length(&lengths)).swapaxes(1, 2).reshape(x.shape());
            x = self
                .normalised(&(self.linear(&mixed, &name("attention.output.dense"))? + x), &name("attention.output"))?;
            let hidden = self.linear(&x, &name("intermediate.dense"))?.gelu();
            x = self.normalised(&(self.linear(&hidden, &name("output.dense"))? + x), &name("output"))?;
        }
        let counts = Array::arange(&self.device, 0, width, 1, DType::I32).less(lengths.expand_dims(-1));
        let sums = counts.expand_dims(-1).select(x, 0).sum(1);
        let embeddings = &sums / sums.norm(Axes::kept(-1));
        embeddings.eval()?;
        Ok(embeddings)
    }
}

fn run(options: &Options) -> Result<()> {
    let text = options.sentences.as_deref().map_or(Ok(SENTENCES.into()), language::read_text)?;
    let sentences: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if sentences.is_empty() {
        return Err("there are no sentences to search".into());
    }
    let files = Files::open(&options.model, "bert")?;
    files.expect("hidden_act", "gelu")?;
    let model = Bert::load(&language::device()?, files)?;
    let embeddings = concat(sentences.chunks(BATCH).map(|batch| model.embed(batch)).collect::<Result<Vec<_>>>()?, 0);
    options.embeddings.iter().try_for_each(|path| io::save(path, &embeddings))?;

    let cosines = embeddings.matmul(&model.embed(&[&options.query])?.squeeze(0));
    let (cosines, places) = cosines.top_k(options.best.min(sentences.len()), 0);
    for (cosine, place) in cosines.to_vec::<f32>()?.into_iter().zip(places.to_vec::<i32>()?) {
        println!("{cosine:6.3}  {}", sentences[place as usize]);
    }
    Ok(())
}

fn main() -> ExitCode {
    language::exit(run(&Options::parse()))
}
