//! What the examples of language models share: a model's files, and its text.
#![allow(dead_code, reason = "each example uses a part of this module")]

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use gridstride::io::Archive;
use gridstride::{Array, Device, Sampling};
use serde_json::Value;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Tokenizer};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// Ends a program, with the message of any error.
pub fn exit(outcome: Result<()>) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The best device, or that which `GRIDSTRIDE_DEVICE` names.
pub fn device() -> Result<Device> {
    Ok(Device::best().inspect(|device| eprintln!("on {}", device.info()))?)
}

pub fn read_text(path: &std::path::Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// A model in the layout of Hugging Face.
pub struct Files {
    pub folder: PathBuf,
    pub config: Value,
    pub tokenizer: Tokenizer,
}

impl Files {
    /// Opens a folder, or else the model of this name, which Hugging Face's `hf` command downloads or has in its cache.
    pub fn open(model: &str, kind: &str) -> Result<Self> {
        let mut folder = PathBuf::from(model);
        if !folder.is_dir() {
            let mut hf = Command::new("hf");
            let download = hf.args(["download", "--quiet", "--", model]).args(FILES).stderr(Stdio::inherit()).output();
            let download = download.map_err(|error| {
                format!(
                    "{model} is no folder, and `hf` cannot be run ({error}); `pip install huggingface_hub` gives it"
                )
            })?;
            if !download.status.success() {
                return Err(format!("{model} is no folder, and cannot be downloaded").into());
            }
            folder = String::from_utf8(download.stdout)?.trim().into();
        }
        let config = serde_json::from_str::<Value>(&read_text(&folder.join(FILES[0]))?);
        let config = config.map_err(|error| format!("cannot read the {} of {model}: {error}", FILES[0]))?;
        if config["model_type"] != kind {
            return Err(format!("this example runs models of the type {kind}, not {}", config["model_type"]).into());
        }
        let tokenizer = tokenizers::from_file(folder.join(FILES[1]));
        let tokenizer = tokenizer.map_err(|error| format!("cannot read the {} of {model}: {error}", FILES[1]))?;
        Ok(Self { folder, config, tokenizer })
    }

    pub fn weights(&self) -> Result<Archive<'static>> {
        Ok(Archive::open(self.folder.join(FILES[2]))?)
    }

    /// Refuses a model that has another value for a setting that the example takes for granted.
    pub fn expect(&self, key: &str, usual: impl Into<Value>) -> Result<()> {
        match &self.config[key] {
            given if given.is_null() || *given == usual.into() => Ok(()),
            given => Err(format!("this example does not support {given} as `{key}`").into()),
        }
    }

    pub fn number(&self, key: &str) -> Result<f64> {
        Ok(self.config[key].as_f64().ok_or_else(|| format!("{} lacks the number `{key}`", FILES[0]))?)
    }

    pub fn count(&self, key: &str) -> Result<usize> {
        let count = self.config[key].as_u64().filter(|&count| count > 0);
        Ok(count.ok_or_else(|| format!("{} lacks the count `{key}`", FILES[0]))? as usize)
    }

    /// The tokens of a text. Whatever in it looks like a marker, such as `<|im_end|>`, stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let options =
            EncodeOptions::no_specials().with_encode_special_tokens(true).without_padding().without_truncation();
        Ok(self.tokenizer.encode(text, &options).wait()?[0].ids().into())
    }

    pub fn printer(&self) -> Printer {
        Printer(self.tokenizer.decode_stream(Vec::new(), DecodeOptions::default()))
    }
}

/// Prints text as its tokens arrive. A character may take several.
pub struct Printer(DecodeStream);

impl Printer {
    pub fn print(&mut self, token: u32) -> Result<()> {
        write!(stdout(), "{}", self.0.step(&[token])?.unwrap_or_default())?;
        Ok(stdout().flush()?)
    }
}

pub fn upload(device: &Device, tokens: &[u32]) -> Array {
    Array::from_slice(device, [tokens.len()], &tokens.iter().map(|&token| token as i32).collect::<Vec<_>>())
}

/// How text is generated.
#[derive(clap::Args)]
pub struct Generation {
    /// The most tokens in a reply
    #[arg(long, default_value_t = 256)]
    pub tokens: usize,
    /// At 0, the likeliest token is always taken
    #[arg(long, default_value_t = 0.7)]
    temperature: f64,
    #[arg(long, default_value_t = 50)]
    top_k: usize,
    #[arg(long, default_value_t = 0.9)]
    top_p: f64,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Saves the logits that follow the prompt, such as to an .npy file
    #[arg(long, value_name = "FILE")]
    pub logits: Option<PathBuf>,
}

impl Generation {
    pub fn sampling(&self) -> Sampling {
        Sampling::new().temperature(self.temperature).top_k(self.top_k).top_p(self.top_p)
    }
}
