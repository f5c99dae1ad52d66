//! GPT-2: continues a text, learns from one, or is timed with random weights.
//!
//! ```sh
//! cargo run --release --features io --example gpt2 -- generate [FOLDER-OR-NAME] --prompt TEXT
//! cargo run --release --features io --example gpt2 -- fine-tune [FOLDER-OR-NAME] --text FILE --save FOLDER
//! cargo run --release --features io --example gpt2 -- benchmark [f32] [f16] [train]
//! ```

mod benchmark;
#[path = "../language/mod.rs"]
mod language;
mod model;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use gridstride::io::{self, Archive};
use gridstride::{Array, DType, Generator, Optimizer, ParameterGroup, compile, value_and_grad};
use language::{FILES, Files, Generation, Result, upload};
use model::Gpt2;

const OPTIMIZER_FILE: &str = "optimizer.safetensors";

#[derive(Parser)]
enum Task {
    /// Continues a text
    Generate {
        #[command(flatten)]
        source: Source,
        #[arg(long, default_value = "The best thing about graphics cards is")]
        prompt: String,
        #[command(flatten)]
        generation: Generation,
    },
    /// Trains on a text. From a folder that it has saved, it goes on where it stopped
    FineTune {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        training: Training,
    },
    /// Times decoding and training, with random weights
    Benchmark {
        #[arg(value_parser = ["f32", "f16", "train"], default_values = ["f32", "f16", "train"])]
        jobs: Vec<String>,
        /// The tokens that are timed
        #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..512))]
        tokens: u16,
    },
}

#[derive(Args)]
struct Source {
    /// A folder, or a name on Hugging Face
    #[arg(default_value = "openai-community/gpt2")]
    model: String,
    /// The type of the weights and the activations
    #[arg(long, default_value = "float32", value_parser = ["float32", "float16", "bfloat16"])]
    dtype: String,
}

#[derive(Args)]
struct Training {
    #[arg(long, value_name = "FILE")]
    text: PathBuf,
    /// A folder for the new model
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    #[arg(long, default_value_t = 100)]
    steps: u64,
    /// The sequences of a step
    #[arg(long, default_value = "4")]
    batch: NonZeroUsize,
    /// The tokens of a sequence
    #[arg(long, default_value = "256")]
    length: NonZeroUsize,
    #[arg(long, default_value_t = 1e-4)]
    learning_rate: f64,
}

fn generate(source: &Source, prompt: &str, options: &Generation) -> Result<()> {
    let (files, device) = (Files::open(&source.model, "gpt2")?, language::device()?);
    let model = Gpt2::load(&device, &files, source.dtype.parse()?)?.for_decoding()?;
    let (tokens, [context, _], mut cache) = (files.encode(prompt)?, model.extents()?, model.empty_cache()?);
    if !(1..context).contains(&tokens.len()) {
        return Err(format!("the prompt must have from 1 to {} tokens, not {}", context - 1, tokens.len()).into());
    }
    let mut logits = model.read(&upload(&device, &tokens), 0, &mut cache)?;
    options.logits.iter().try_for_each(|path| io::save(path, &logits))?;

    let (mut random, mut printer) = (Generator::new(&device, options.seed), files.printer());
    let (step, mut position) = (compile(|state| model.step(state)), Array::scalar(&device, tokens.len() as i32));
    print!("{prompt}");
    for _ in 0..options.tokens.min(context - tokens.len()) {
        let token = random.sample_logits(&logits, options.sampling());
        match token.item::<i32>()? {
            id if files.config["eos_token_id"] == id => break,
            id => printer.print(id as u32)?,
        }
        (logits, position, cache) = step.call((token, position, cache))?;
    }
    println!();
    Ok(())
}

fn fine_tune(source: &Source, options: &Training) -> Result<()> {
    let (files, device) = (Files::open(&source.model, "gpt2")?, language::device()?);
    let (tokens, length) = (files.encode(&language::read_text(&options.text)?)?, options.length.get());
    let mut model = Gpt2::load(&device, &files, source.dtype.parse()?)?;
    if model.split_table.is_some() {
        return Err("this device's buffers are too small for training in this type".into());
    }
    let longest = model.extents()?[0].min(tokens.len().saturating_sub(1));
    if length > longest {
        return Err(format!("this model and this text allow a --length of {longest} at most").into());
    }
    // Before the work, which would otherwise be lost.
    options.save.iter().try_for_each(std::fs::create_dir_all)?;
    let mut optimizer = Optimizer::adam()
        .learning_rate(options.learning_rate)
        .decoupled_weight_decay(0.1)
        .group(ParameterGroup::matching(|_, parameter| parameter.ndim() < 2).decoupled_weight_decay(0.0))
        .clip_norm(1.0)
        .master_weights(true)
        .names(model.weights.keys());
    if let Some(path) = Some(files.folder.join(OPTIMIZER_FILE)).filter(|path| path.exists()) {
        optimizer.load_state(&device, &mut Archive::open(path)?)?;
    }

    let sequences = upload(&device, &tokens).sliding_window_view([length + 1], 0);
    for _ in 0..options.steps {
        let starts = Generator::new(&device, optimizer.steps()).integers(
            [options.batch.get()],
            0..tokens.len() - length,
            DType::I32,
        );
        let text = sequences.take(&starts, 0);
        let (loss, gradients) = value_and_grad(|model| model.loss(&text), &model)?;
        optimizer.step(&mut model, &gradients)?;
        println!("step {}: loss {:.3}", optimizer.steps(), loss.astype(DType::F32).item::<f32>()?);
    }

    let Some(folder) = &options.save else { return Ok(()) };
    for name in &FILES[..2] {
        // The two folders may be the same one.
        std::fs::write(folder.join(name), std::fs::read(files.folder.join(name))?)?;
    }
    io::save_archive(folder.join(FILES[2]), &model.weights)?;
    Ok(optimizer.save_state(&device, folder.join(OPTIMIZER_FILE))?)
}

fn main() -> ExitCode {
    language::exit(match Task::parse() {
        Task::Generate { source, prompt, generation } => generate(&source, &prompt, &generation),
        Task::FineTune { source, training } => fine_tune(&source, &training),
        Task::Benchmark { jobs, tokens } => jobs.iter().try_for_each(|job| match (&**job, &language::device()?) {
            ("f32", device) => benchmark::decode(device, DType::F32, tokens.into()),
            ("f16", device) => benchmark::decode(device, DType::F16, tokens.into()),
            (_, device) => benchmark::train(device, 10),
        }),
    })
}
