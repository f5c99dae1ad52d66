//! The shape of a stack of pages, which `tifffile` and ImageJ put in the first page's description.

use super::malformed;
use crate::{Error, Result};

/// The shape that is described, or else that of the pages one after another.
pub(super) fn shape(description: &str, pages: usize, page: &[usize]) -> Result<Vec<usize>> {
    let plain = [&[pages][..usize::from(pages > 1)], page].concat();
    match by_tifffile(description).or_else(|| by_imagej(description, page)) {
        Some(shape) if len(&shape) == len(&plain) => Ok(shape),
        // Both can write one directory for all the pages, and the others would be lost in silence.
        Some(shape) if len(&shape) > len(&plain) && len(&shape).is_multiple_of(len(page)) => {
            Err(unlisted(&shape, &plain))
        }
        _ => Ok(plain),
    }
}

/// `tifffile` marks each series of which it lists only the first page.
pub(super) fn refuse_truncated(description: &str, page: &[usize]) -> Result<()> {
    match by_tifffile(description) {
        Some(shape) if len(&shape) > len(page) && description.contains("\"truncated\": true") => {
            Err(unlisted(&shape, page))
        }
        _ => Ok(()),
    }
}

fn unlisted(shape: &[usize], listed: &[usize]) -> Error {
    malformed(format!("it describes the shape {shape:?}, but lists only {listed:?}; save it with every page listed"))
}

fn len(shape: &[usize]) -> usize {
    shape.iter().fold(1, |len, &extent| len.saturating_mul(extent))
}

/// What makes `tifffile` give an array of this shape.
pub(super) fn description(shape: &[usize]) -> String {
    let json = format!("{{\"shape\": {shape:?}}}");
    // With the zero at its end it fills whole words, as TIFF asks.
    format!("{json:width$}", width = json.len() | 1)
}

fn by_tifffile(description: &str) -> Option<Vec<usize>> {
    let json: serde_json::Value = serde_json::from_str(description).ok()?;
    json["shape"].as_array()?.iter().map(|extent| extent.as_u64()?.try_into().ok()).collect()
}

fn by_imagej(description: &str, page: &[usize]) -> Option<Vec<usize>> {
    let lines = description.strip_prefix("ImageJ=")?.lines();
    let count = |key| {
        lines.clone().find_map(|line| line.strip_prefix(key)?.trim().parse().ok()).filter(|&count: &usize| count > 1)
    };
    let mut stack: Vec<_> = ["frames=", "slices=", "channels="].into_iter().filter_map(count).collect();
    let images = count("images=").unwrap_or(1);
    if stack.iter().try_fold(1, |pages: usize, &extent| pages.checked_mul(extent)) != Some(images) {
        stack = count("images=").into_iter().collect();
    }
    Some([&stack, page].concat())
}
