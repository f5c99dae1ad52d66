//! Finds a table's separator and decimal mark.

use super::bad_cell;
use super::number::{self, Mark};
use super::rows::{Row, Rows};
use crate::Result;
use crate::io::Format;

/// The comma is last, because it also turns up inside numbers.
const SEPARATORS: [u8; 4] = [b';', b'\t', b'|', b','];
/// How many rows the separator is judged by.
const SAMPLE: usize = 200;

/// The separator that makes rows of numbers, or failing that the most rows with some number in them.
pub(super) fn separator(rows: Rows<'_>, format: Format, mark: Option<Mark>) -> u8 {
    let score = |separator: u8| {
        let sample = rows.separated_by(separator).iter().take(SAMPLE);
        let sample: Vec<Row> =
            sample.filter(|row| row.cells.len() > 1 && row.cells().any(number::is_numeral)).collect();
        // A comma can be both separator and decimal mark only where numbers are quoted.
        let has_comma = |row: &Row| row.cells().any(|cell| cell.contains(','));
        if separator == b',' && mark == Some(Mark::Comma) && !sample.iter().any(has_comma) {
            return (0, 0);
        }
        let is_numeric = |row: &&Row| row.cells().all(|cell| cell.is_empty() || number::is_number(cell));
        (sample.iter().filter(is_numeric).count(), sample.len())
    };
    let scores = SEPARATORS.map(|separator| (separator, score(separator)));
    match scores.into_iter().rev().max_by_key(|&(_, score)| score) {
        // In a file that is meant to have tabs, `1,5` is one number.
        Some((b',', _)) if format == Format::Tsv => b'\t',
        Some((separator, (_, 1..))) => separator,
        _ => b'\t',
    }
}

/// The mark that the first telling cell shows. `1,234` tells nothing, since it reads either way.
pub(super) fn decimal_mark(data: Rows<'_>, columns: &[usize]) -> Result<Mark> {
    // Semicolons are used where the comma is the decimal mark.
    let (usual, unusual) = if data.separator == b';' { (Mark::Comma, '.') } else { (Mark::Point, ',') };
    let mut doubt = None;
    // A short row is an error in any case.
    let width = columns.iter().max().map_or(0, |last| last + 1);
    for row in data.iter().take_while(|row| row.cells.len() >= width) {
        let cells = columns.iter().map(|&column| (column, row.cell(column)));
        for (column, text) in cells.filter(|(_, text)| text.contains(['.', ','])) {
            match (number::parse(text, Mark::Point), number::parse(text, Mark::Comma)) {
                (Some(_), None) => return Ok(Mark::Point),
                (None, Some(_)) => return Ok(Mark::Comma),
                (Some(_), Some(_)) if doubt.is_none() && text.contains(unusual) => {
                    let cause = "could have decimals or grouped thousands; give the decimal mark";
                    doubt = Some(bad_cell(row.line, column, text, cause));
                }
                _ => {}
            }
        }
    }
    doubt.map_or(Ok(usual), Err)
}
