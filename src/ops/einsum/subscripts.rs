//! Einstein's notation, from text to a label on every axis.

use crate::engine::Array;
use crate::error::{Result, ensure, error};
use crate::layout::Dims;

/// Letters are labelled by their ASCII codes, and the axes under an ellipsis from here on, last axis first.
const UNNAMED: usize = 128;

/// What a subscript string says about some operands.
pub(super) struct Subscripts {
    /// The labels of each operand's axes.
    pub operands: Vec<Dims>,
    pub result: Dims,
    /// The extent of each label, after broadcasting.
    pub extents: Vec<usize>,
}

/// One operand's or the result's part of the text.
struct Term {
    letters: Dims,
    /// How many of the letters come before the ellipsis, if there is one.
    ellipsis: Option<usize>,
}

impl Term {
    fn parse(text: &str) -> Result<Self> {
        let letters = |part: &str| {
            let label = |c: char| match c.is_ascii_alphabetic() {
                true => Ok(c as usize),
                false => Err(error!(Argument, "`{c}` in `{text}` is neither a letter nor part of its one `...`")),
            };
            part.chars().filter(|&c| c != ' ').map(label).collect::<Result<Dims>>()
        };
        let Some((before, after)) = text.split_once("...") else {
            return Ok(Self { letters: letters(text)?, ellipsis: None });
        };
        let before = letters(before)?;
        Ok(Self { ellipsis: Some(before.len()), letters: before.into_iter().chain(letters(after)?).collect() })
    }

    /// Its labels, when the ellipsis stands for this many axes.
    fn labels(mut self, unnamed: usize) -> Dims {
        self.letters.insert_many(self.ellipsis.unwrap_or(0), (UNNAMED..UNNAMED + unnamed).rev());
        self.letters
    }
}

impl Subscripts {
    pub fn parse(text: &str, arrays: &[Array]) -> Result<Self> {
        let (inputs, output) = text.split_once("->").map_or((text, None), |(inputs, output)| (inputs, Some(output)));
        let (terms, given) = (inputs.split(',').count(), arrays.len());
        ensure!(terms == given, Argument, "`{text}` is for {terms} operands, not {given}");

        let (mut operands, mut unnamed) = (Vec::new(), 0);
        for (part, array) in inputs.split(',').zip(arrays) {
            let term = Term::parse(part)?;
            let spare = array.ndim().checked_sub(term.letters.len());
            let spare = spare.filter(|&spare| spare == 0 || term.ellipsis.is_some());
            let spare = spare.ok_or_else(|| error!(Shape, "`{part}` does not fit shape {:?}", array.shape()))?;
            unnamed = unnamed.max(spare);
            operands.push(term.labels(spare));
        }

        let mut uses = [0_usize; UNNAMED];
        operands.iter().flatten().filter(|&&label| label < UNNAMED).for_each(|&label| uses[label] += 1);
        let result = match output {
            Some(part) => Term::parse(part)?,
            None => Term { letters: (0..UNNAMED).filter(|&label| uses[label] == 1).collect(), ellipsis: Some(0) },
        };
        ensure!(unnamed == 0 || result.ellipsis.is_some(), Shape, "the result of `{text}` needs a `...` too");
        for (place, &label) in result.letters.iter().enumerate() {
            ensure!(uses[label] > 0, Argument, "no operand of `{text}` has the result's {}", name(label));
            ensure!(
                !result.letters[..place].contains(&label),
                Argument,
                "the result of `{text}` repeats {}",
                name(label)
            );
        }
        let extents = extents(&operands, arrays, UNNAMED + unnamed)?;
        Ok(Self { operands, result: result.labels(unnamed), extents })
    }

    pub fn shape(&self, labels: &[usize]) -> Dims {
        labels.iter().map(|&label| self.extents[label]).collect()
    }
}

/// An extent of 1 broadcasts against other operands, but not within a diagonal.
fn extents(operands: &[Dims], arrays: &[Array], labels: usize) -> Result<Vec<usize>> {
    // Each label's extent, and the shape that gave it.
    let mut known = vec![(1, &[][..]); labels];
    for (labels, shape) in operands.iter().zip(arrays.iter().map(Array::shape)) {
        for (&label, &extent) in labels.iter().zip(shape) {
            let square = labels.iter().zip(shape).all(|(&other, &n)| other != label || n == extent);
            ensure!(square, Shape, "the axes of shape {shape:?} under {} differ", name(label));
            match known[label] {
                (1, _) => known[label] = (extent, shape),
                (earlier, source) => {
                    let fits = extent == earlier || extent == 1;
                    ensure!(fits, Shape, "shapes {source:?} and {shape:?} differ under {}", name(label));
                }
            }
        }
    }
    Ok(known.into_iter().map(|(extent, _)| extent).collect())
}

fn name(label: usize) -> String {
    if label < UNNAMED { format!("`{}`", label as u8 as char) } else { "`...`".into() }
}
