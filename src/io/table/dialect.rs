//! Finds a table's separator and decimal mark.

use super::bad_cell;
use super::number::{self, Mark};
use super::rows::{Row, Rows, SEPARATORS, SPACES};
use crate::Result;
use crate::io::Format;

/// How many rows the separator is judged by.
const SAMPLE: usize = 200;

/// How many of the rows that a separator splits look like data. The order of the fields ranks separators.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    only_numbers: usize,
    some_number: usize,
}

impl Score {
    fn of(rows: Rows<'_>, mark: Option<Mark>) -> Self {
        let sample = rows.iter().take(SAMPLE);
        let sample: Vec<Row> =
            sample.filter(|row| row.cells.len() > 1 && row.cells().any(number::is_numeral)).collect();
        // A comma can be both separator and decimal mark only where numbers are quoted.
        let has_comma = |row: &Row| row.cells().any(|cell| cell.contains(','));
        if rows.separator == b',' && mark == Some(Mark::Comma) && !sample.iter().any(has_comma) {
            return Self::default();
        }
        let is_numeric = |row: &&Row| row.cells().all(|cell| cell.is_empty() || number::is_number(cell));
        Self { only_numbers: sample.iter().filter(is_numeric).count(), some_number: sample.len() }
    }
}

/// The separator that makes rows of numbers, or failing that the most rows with some number in them.
pub(super) fn separator(rows: Rows<'_>, format: Format, mark: Option<Mark>, names: &[String]) -> u8 {
    let scores = SEPARATORS.map(|separator| (separator, Score::of(rows.separated_by(separator), mark)));
    let (best, score) = scores.into_iter().rev().max_by_key(|&(_, score)| score).unwrap_or_default();
    // In a file that is meant to have tabs, `1,5` is one number.
    let best = if score.some_number == 0 || (best == b',' && format == Format::Tsv) { b'\t' } else { best };
    if is_spaced(rows.separated_by(best), score, mark, names) { SPACES } else { best }
}

/// Spaces also pad cells, group thousands and part the words of labels. So they separate cells only where the best
/// other separator, which `rows` has and whose score is `rival`, does not explain the text.
fn is_spaced(rows: Rows<'_>, rival: Score, mark: Option<Mark>, names: &[String]) -> bool {
    let spaced = rows.separated_by(SPACES);
    let score = Score::of(spaced, mark);
    let has_labels = !names.is_empty() && rival.some_number == 0 && score.some_number > 0;
    if !(score.only_numbers > rival.only_numbers || has_labels)
        || rows.all().iter().take(SAMPLE).any(|row| row.has_any(names))
        || has_header(rows)
    {
        return false;
    }
    let is_single = |row: &Row| row.cells.len() == 1 && number::is_number(row.cell(0));
    let singles = rows.separated_by(b'\t').iter().take(SAMPLE).filter(is_single).count();
    // Rows like `1 250` read either way, and only names tell.
    let has_names = || {
        let first = spaced.iter().find(|row| row.cells().all(number::is_number));
        !names.is_empty() || first.is_some_and(|first| spaced.names_in_comments(&first).is_some())
    };
    singles == 0 || singles < score.only_numbers || (singles == score.only_numbers && mark.is_none() && has_names())
}

/// Whether the separator splits a first row of words into as many cells as the next.
fn has_header(rows: Rows<'_>) -> bool {
    let mut rows = rows.iter();
    rows.next().zip(rows.next()).is_some_and(|(first, next)| {
        first.cells.len() > 1 && first.cells.len() == next.cells.len() && !first.cells().any(starts_with_number)
    })
}

fn starts_with_number(cell: &str) -> bool {
    cell.split_whitespace().next().is_some_and(number::is_numeral)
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
