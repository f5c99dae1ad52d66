//! Chats with a small model of the Llama family, whose weights it can quantize as it loads them.
//!
//! ```sh
//! cargo run --release --features io --example chat -- [FOLDER-OR-NAME] [--bits 4] [--prompt TEXT]
//! ```

#[path = "../language/mod.rs"]
mod language;
mod llama;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use gridstride::{Array, Device, Generator, compile, io, s};
use language::{Files, Generation, Result, upload};
use llama::{Cache, Llama};

/// The tokens that go through the model together. Their logits fit in the smallest buffer that WebGPU allows.
const CHUNK: usize = 256;
const PERPLEXITY_TOKENS: usize = 1000;

/// Answers each line of the standard input.
#[derive(Parser)]
struct Options {
    /// A folder, or a name on Hugging Face
    #[arg(default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// Quantizes the weights to 4 or 8 bits
    #[arg(long, value_parser = ["4", "8"])]
    bits: Option<String>,
    /// Answers only this
    #[arg(long)]
    prompt: Option<String>,
    /// What the model is told first
    #[arg(long, default_value = "You are a helpful assistant.")]
    system: String,
    /// The most tokens in the whole conversation
    #[arg(long, default_value_t = 4096)]
    context: usize,
    /// Prints the perplexity of the first 1,000 tokens of a text instead
    #[arg(long, value_name = "FILE")]
    perplexity: Option<PathBuf>,
    #[command(flatten)]
    generation: Generation,
}

fn perplexity(device: &Device, model: &Llama, tokens: &[u32]) -> Result<f64> {
    let count =
        tokens.len().min(PERPLEXITY_TOKENS).checked_sub(1).filter(|&count| count > 0).ok_or("the text is too short")?;
    let (mut cache, mut total) = (model.empty_cache(count), 0.0);
    for (given, next) in tokens[..count].chunks(CHUNK).zip(tokens[1..=count].chunks(CHUNK)) {
        let logits = model.logits(&model.read(&upload(device, given), count, &mut cache)?);
        total += f64::from(logits.cross_entropy(&upload(device, next), None).sum(..).item::<f32>()?);
    }
    Ok((total / count as f64).exp())
}

fn chat(device: &Device, model: &Llama, files: &Files, options: &Options) -> Result<()> {
    let marker = |name| files.tokenizer.token_to_id(name).ok_or(format!("the model has no token {name} to chat with"));
    let (start, end, newline) = (marker("<|im_start|>")?, marker("<|im_end|>")?, files.encode("\n")?);
    let opening = |text: &str| Result::Ok([vec![start], files.encode(text)?].concat());
    let message = |role: &str, text: &str| {
        Result::Ok([opening(&format!("{role}\n{text}"))?, vec![end], newline.clone()].concat())
    };
    let (generation, context) = (&options.generation, options.context.min(files.count("max_position_embeddings")?));
    let step = compile(|(token, mut cache): (Array, Cache)| {
        model.read(&token, context, &mut cache).map(|output| (model.logits(&output), cache))
    });

    let (mut cache, mut filled, mut random) = (model.empty_cache(context), 0, Generator::new(device, generation.seed));
    // The tokens that the model has not read yet.
    let mut unread = message("system", &options.system)?;
    let is_typed = options.prompt.is_none() && stdin().is_terminal();
    let mut lines = options
        .prompt
        .clone()
        .map(Ok)
        .into_iter()
        .chain(options.prompt.is_none().then(|| stdin().lines()).into_iter().flatten());
    while let Some(line) = (is_typed.then(|| eprint!("> ")), lines.next()).1 {
        unread.extend([message("user", &line?)?, opening("assistant\n")?].concat());
        filled += unread.len();
        if filled >= context {
            return Err(format!("the conversation has reached the limit of {context} tokens; see --context").into());
        }
        let mut logits = Array::scalar(device, 0);
        for chunk in std::mem::take(&mut unread).chunks(CHUNK) {
            logits = model.logits(&model.read(&upload(device, chunk), filled, &mut cache)?.slice(s![-1..]));
        }
        generation.logits.iter().try_for_each(|path| io::save(path, &logits))?;
        logits.eval()?;

        let (mut printer, began, mut count) = (files.printer(), Instant::now(), 0);
        while count < generation.tokens && filled < context {
            let token = random.sample_logits(&logits, generation.sampling());
            match token.item::<i32>()? as u32 {
                id if id == end => break,
                id => printer.print(id)?,
            }
            (logits, cache) = step.call((token, cache))?;
            (count, filled) = (count + 1, filled + 1);
        }
        println!();
        eprintln!("({count} tokens, {:.0} a second)", count as f64 / began.elapsed().as_secs_f64());
        unread = [&[end], &newline[..]].concat();
    }
    Ok(())
}

fn run(options: &Options) -> Result<()> {
    let (files, device) = (Files::open(&options.model, "llama")?, language::device()?);
    let model = Llama::load(&device, &files, options.bits.as_deref().map(str::parse).transpose()?)?;
    let Some(path) = &options.perplexity else { return chat(&device, &model, &files, options) };
    println!("{:.4}", perplexity(&device, &model, &files.encode(&language::read_text(path)?)?)?);
    Ok(())
}

fn main() -> ExitCode {
    language::exit(run(&Options::parse()))
}
