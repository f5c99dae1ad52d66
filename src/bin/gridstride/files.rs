//! The files that a command names, and the options for reading them.

use std::path::PathBuf;

use clap::Args;
use gridstride::io::{self, Archive, Format, ReadOptions};
use gridstride::{Array, DType, Device, Result, stack};

use crate::{Fallible, host};

/// A file, or with `FILE:ENTRY` one array of an archive.
#[derive(Clone)]
pub struct Location {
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

impl Location {
    pub fn check_format(&self) -> Result<()> {
        Format::from_path(&self.path).map(drop)
    }

    pub fn save(&self, array: &Array, warn: impl Fn(String)) -> Result<()> {
        match &self.entry {
            Some(entry) => io::save_archive(&self.path, [(entry, array)])?,
            None => io::save(&self.path, array)?,
        }
        self.clamp_warning(array)?.into_iter().for_each(warn);
        Ok(())
    }

    /// Says so if the file cannot hold the integers of `array`. Clamping floats is the usual way to make a picture.
    fn clamp_warning(&self, array: &Array) -> Result<Option<String>> {
        let is_image = matches!(Format::from_path(&self.path)?, Format::Png | Format::Jpeg);
        if !is_image || array.dtype().is_float() || matches!(array.dtype(), DType::Bool | DType::U8) {
            return Ok(None);
        }
        let ends = pollster::block_on(host::read(&stack([array.min(..), array.max(..)], 0)))?;
        Ok(match ends[..] {
            [low, high] if low.to_f64() < 0.0 || high.to_f64() > 255.0 => {
                let advice = "scale them first, such as by 1/257 from 16 bits, or write .npy";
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
    /// The formula's inputs: .npy, IDX, .png or .jpg files, tables of text, or FILE:ENTRY in .npz or .safetensors
    #[arg(value_name = "NAME=FILE", value_parser = named_file)]
    files: Vec<(String, Location)>,
    /// Load an input as another type, such as x=float32
    #[arg(long = "as", value_name = "NAME=TYPE", value_parser = named_type)]
    types: Vec<(String, DType)>,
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
    pub fn load(&self, device: &Device, warn: impl Fn(String)) -> Fallible<Vec<(&str, Array)>> {
        let mentioned = self.types.iter().map(|(name, _)| name).chain(self.columns.iter().map(|(name, _)| name));
        let mut mentioned = mentioned.chain(&self.palette_indices);
        if let Some(name) = mentioned.find(|&name| self.files.iter().all(|(input, _)| input != name)) {
            return Err(format!("an option names `{name}`, which is not an input").into());
        }
        self.files.iter().map(|(name, file)| Ok((name.as_str(), self.load_one(device, name, file, &warn)?))).collect()
    }

    fn load_one(&self, device: &Device, name: &str, file: &Location, warn: impl Fn(String)) -> Result<Array> {
        let dtype = self.types.iter().rfind(|(input, _)| input == name).map(|&(_, dtype)| dtype);
        match (&file.entry, dtype) {
            (Some(entry), Some(dtype)) => Archive::open(&file.path)?.load_as(device, entry, dtype),
            (Some(entry), None) => Archive::open(&file.path)?.load(device, entry),
            (None, _) => {
                let lists = self.columns.iter().filter(|(input, _)| input == name);
                let options = ReadOptions::new().columns(lists.flat_map(|(_, list)| list.split(',')));
                let options = options.palette_indices(self.palette_indices.iter().any(|input| input == name));
                let options = dtype.into_iter().fold(options, ReadOptions::dtype);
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
