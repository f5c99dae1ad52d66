//! The files that a command names, and the options for reading them.

use std::path::PathBuf;

use clap::Args;
use gridstride::io::{self, Archive, Format, ReadOptions, WriteOptions};
use gridstride::{Array, DType, Device, Result, stack};

use crate::{Fallible, host};

/// A file, or with `FILE:ENTRY` one array of an archive.
#[derive(Clone)]
struct Location {
    path: PathBuf,
    entry: Option<String>,
}

impl From<String> for Location {
    /// Both parts may hold colons of their own, so the one that counts follows an archive's extension.
    fn from(text: String) -> Self {
        let mut splits = text.match_indices(':').map(|(colon, _)| (&text[..colon], &text[colon + 1..]));
        match splits.find(|(path, _)| Format::from_path(path).is_ok_and(Format::is_archive)) {
            Some((path, entry)) => Self { path: path.into(), entry: Some(entry.into()) },
            None => Self { path: text.as_str().into(), entry: None },
        }
    }
}

#[derive(Args)]
pub struct Output {
    /// Write the result in the format that the extension names, instead of printing it
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<Location>,
    /// Name the columns of a table that is written, such as time,height
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "file")]
    header: Vec<String>,
    /// The frames per second of a WAV file that is written [default: that of the WAV inputs]
    #[arg(long, value_name = "HERTZ", requires = "file")]
    rate: Option<u32>,
}

impl Output {
    pub fn check_format(&self) -> Result<()> {
        self.file.iter().try_for_each(|file| Format::from_path(&file.path).map(drop))
    }

    /// Whether there was a file to write. `rates` are those of the inputs that are sounds.
    pub fn save(&self, results: &[Array], rates: &[u32], warn: impl Fn(String)) -> Fallible<bool> {
        let Some(file) = &self.file else { return Ok(false) };
        let format = Format::from_path(&file.path)?;
        let inherited = rates.first().filter(|&first| format == Format::Wav && rates.iter().all(|rate| rate == first));
        let rate = self.rate.or(inherited.copied());
        if format == Format::Wav && rate.is_none() {
            return Err("a WAV file needs a sample rate: give it with --rate".into());
        }
        let options = rate.into_iter().fold(WriteOptions::new().header(&self.header), WriteOptions::sample_rate);
        let saved = match (results, &file.entry) {
            ([array], None) => options.save(&file.path, array).and_then(|()| file.clamp_warning(array)),
            _ if !self.header.is_empty() || rate.is_some() => {
                return Err("--header and --rate are for one result in a table or a WAV file".into());
            }
            ([array], Some(entry)) => io::save_archive(&file.path, [(entry, array)]).map(|()| None),
            (_, entries) => {
                let numbered = || (0..results.len()).map(|k| format!("arr_{k}")).collect();
                let names: Vec<_> =
                    entries.as_ref().map_or_else(numbered, |list| list.split(',').map(String::from).collect());
                if names.len() != results.len() {
                    return Err(
                        format!("there are {} results, but {} names for them", results.len(), names.len()).into()
                    );
                }
                io::save_archive(&file.path, names.iter().zip(results)).map(|()| None)
            }
        };
        saved.map_err(|error| error.message().to_owned())?.into_iter().for_each(warn);
        Ok(true)
    }
}

impl Location {
    /// Says so if a sound is past full scale, or a picture cannot hold the integers of `array`. Clamping floats is the
    /// usual way to make a picture.
    fn clamp_warning(&self, array: &Array) -> Result<Option<String>> {
        let format = Format::from_path(&self.path)?;
        if format == Format::Wav && array.dtype().is_float() && !array.is_empty() {
            let (path, peak) = (self.path.display(), array.abs().max(..).astype(DType::F32).item::<f32>()?);
            let advice = "scale them, such as by 1/32768 from 16 bits, or convert them to int16";
            return Ok((peak > 1.0).then(|| format!("{path}: floats reach {peak:?}, but full scale is 1; {advice}")));
        }
        let clamps = format == Format::Jpeg || (format == Format::Png && array.dtype() != DType::U16);
        if !clamps || array.dtype().is_float() || matches!(array.dtype(), DType::Bool | DType::U8) {
            return Ok(None);
        }
        let ends = pollster::block_on(host::read(&stack([array.min(..), array.max(..)], 0)))?;
        Ok(match ends[..] {
            [low, high] if low.to_f64() < 0.0 || high.to_f64() > 255.0 => {
                let advice =
                    "scale them first, such as by 1/257 from 16 bits, or write uint16 to a PNG, or write .npy or .tif";
                Some(format!(
                    "{}: integers from {low} to {high} were clamped to 0...255; {advice}",
                    self.path.display()
                ))
            }
            _ => None,
        })
    }
}

#[derive(Args)]
pub struct Inputs {
    /// The formula's inputs: .npy, IDX, .png, .jpg, .tif or .wav files, tables of text, or FILE:ENTRY in .npz, .safetensors or .gguf
    #[arg(value_name = "NAME=FILE", value_parser = named_file)]
    files: Vec<(String, Location)>,
    /// Load an input as another type, such as x=float32
    #[arg(long = "as", value_name = "NAME=TYPE", value_parser = named_type)]
    types: Vec<(String, DType)>,
    /// Keep int8, int16, uint16 and uint64 as they are stored
    #[arg(long)]
    stored_type: bool,
    /// The number of lines before the data in tables [default: any title and header]
    #[arg(long, value_name = "COUNT")]
    skip_rows: Option<usize>,
    /// The decimal mark in tables [default: found from the numbers]
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
    /// Read only these columns of a table, such as x=height,weight
    #[arg(long, value_name = "NAME=COLUMNS", value_parser = named_columns)]
    columns: Vec<(String, String)>,
    /// Read the indices of this input, a PNG with a palette, instead of its colours
    #[arg(long, value_name = "NAME")]
    palette_indices: Vec<String>,
}

impl Inputs {
    /// Adds the sample rate of each sound to `rates`.
    pub fn load(&self, device: &Device, rates: &mut Vec<u32>, warn: impl Fn(String)) -> Fallible<Vec<(&str, Array)>> {
        let mentioned = self.types.iter().map(|(name, _)| name).chain(self.columns.iter().map(|(name, _)| name));
        let mut mentioned = mentioned.chain(&self.palette_indices);
        if let Some(name) = mentioned.find(|&name| self.files.iter().all(|(input, _)| input != name)) {
            return Err(format!("an option names `{name}`, which is not an input").into());
        }
        self.files
            .iter()
            .map(|(name, file)| Ok((name.as_str(), self.load_one(device, name, file, rates, &warn)?)))
            .collect()
    }

    fn load_one(
        &self,
        device: &Device,
        name: &str,
        file: &Location,
        rates: &mut Vec<u32>,
        warn: impl Fn(String),
    ) -> Result<Array> {
        let dtype = self.types.iter().rfind(|(input, _)| input == name).map(|&(_, dtype)| dtype);
        let options = dtype.into_iter().fold(ReadOptions::new().stored_type(self.stored_type), ReadOptions::dtype);
        match &file.entry {
            Some(entry) => Archive::open(&file.path)?.load_with(device, entry, &options),
            None if Format::from_path(&file.path).is_ok_and(|format| format == Format::Wav) => {
                let (samples, rate) = options.load_audio(device, &file.path)?;
                rates.push(rate);
                Ok(samples)
            }
            None => {
                let lists = self.columns.iter().filter(|(input, _)| input == name);
                let options = options.columns(lists.flat_map(|(_, list)| list.split(',')));
                let options = options.palette_indices(self.palette_indices.iter().any(|input| input == name));
                let options = self.skip_rows.into_iter().fold(options, ReadOptions::skip_rows);
                let marks = self.decimal.iter().flat_map(|mark| mark.chars());
                let (array, warnings) =
                    marks.fold(options, ReadOptions::decimal).load_with_warnings(device, &file.path)?;
                for warning in warnings {
                    warn(format!("{}: {warning}; to keep the digits, add --as {name}=float64", file.path.display()));
                }
                Ok(array)
            }
        }
    }
}

fn named(text: &str) -> Option<(&str, &str)> {
    text.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty())
}

fn named_file(text: &str) -> Result<(String, Location), &'static str> {
    let (name, file) = named(text).ok_or("expected NAME=FILE, such as x=photo.png")?;
    Ok((name.into(), file.to_owned().into()))
}

fn named_type(text: &str) -> Result<(String, DType), String> {
    let (name, dtype) = named(text).ok_or("expected NAME=TYPE, such as x=float32")?;
    Ok((name.into(), dtype.parse::<DType>().map_err(|error| error.message().to_owned())?))
}

fn named_columns(text: &str) -> Result<(String, String), &'static str> {
    let (name, list) = named(text).ok_or("expected NAME=COLUMNS, such as x=height,weight")?;
    Ok((name.into(), list.into()))
}
