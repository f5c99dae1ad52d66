//! CSV, TSV and spaced text: tables of numbers, as spreadsheets and scripts save them.
//!
//! Whatever is skipped or guessed must be beyond doubt. Where the text could mean two things, the error names the row,
//! the column and the option that settles it.

mod cell;
mod dialect;
mod margins;
mod number;
mod outline;
mod precision;
mod rows;
mod write;

use std::fmt::Display;

use self::cell::Cell;
use self::number::Mark;
use self::outline::Outline;
use self::precision::ROUNDING_ADVICE;
use self::rows::{Row, Rows};
pub(super) use self::write::encode;
use super::{Format, ReadOptions, convert, elements};
use crate::{Array, DType, Device, Error, ErrorKind, Result, Scalar};

pub(super) fn decode(
    device: &Device,
    bytes: &[u8],
    format: Format,
    options: &ReadOptions,
    warnings: &mut Vec<String>,
) -> Result<Array> {
    let text = rows::text(bytes);
    let given_mark = options.decimal.map(Mark::of).transpose()?;
    let rows = Rows::new(&text, options.skip_rows.unwrap_or(0));
    let rows = rows.separated_by(dialect::separator(rows, format, given_mark, &options.columns));
    rows.refuse_stray_quotes()?;
    let outline = Outline::find(rows, options)?;
    let mark = given_mark.map_or_else(|| dialect::decimal_mark(outline.data, &outline.columns), Ok)?;

    let mut table = Table::read(&outline, mark, options)?;
    if options.columns.is_empty() {
        table.drop_margins(&outline)?;
    }
    if outline.first.cells.len() == 1 && options.skip_rows.is_none() {
        refuse_gaps(&outline)?;
    }
    let shape = [table.lines.len(), table.columns.len()];
    let mut dtype = options.dtype.map_or_else(|| table.narrowest_type(), Ok)?;
    if options.dtype.is_none() && dtype == DType::F32 {
        match table.blur_warning(&outline) {
            Some(_) if options.widen => dtype = DType::F64,
            warning => warnings.extend(warning),
        }
    }
    let numbers = table.numbers().map(|cell| cell.unwrap_or(Scalar::Float(f64::NAN)));
    convert::upload(device, if table.columns.len() == 1 { &shape[..1] } else { &shape }, dtype, numbers, |index| {
        table.place(index)
    })
}

/// At least one row and one column of cells.
struct Table {
    cells: Vec<Cell>,
    /// Where each row and each column is in the file.
    lines: Vec<usize>,
    columns: Vec<usize>,
}

impl Table {
    fn read(outline: &Outline<'_>, mark: Mark, options: &ReadOptions) -> Result<Self> {
        let (first, width) = (outline.first.line, outline.first.cells.len());
        let mut table = Self { cells: Vec::new(), lines: Vec::new(), columns: outline.columns.clone() };
        for row in outline.data.iter() {
            let (line, count) = (row.line, row.cells.len());
            if count < width || row.used() > width {
                return Err(malformed(format!("row {first} has {width} cells, but row {line} has {count}")));
            }
            refuse_hidden_rows(outline, &row)?;
            if row.is_like_a_comment && options.skip_rows.is_none() {
                let advice = "delete it, or to read it quote its first cell or give the number of rows to skip";
                return Err(malformed(format!("row {line} could be a comment or data; {advice}")));
            }
            elements::reserve(&mut table.cells, table.columns.len())?;
            elements::reserve(&mut table.lines, 1)?;
            for &column in &table.columns {
                let text = row.cell(column);
                if width == 1 && options.decimal.is_none() && text.contains(' ') && number::is_number(text) {
                    let advice =
                        "separate cells with commas or name them in a comment, or give the decimal mark for one";
                    return Err(bad_cell(line, column, text, format!("could be several numbers; {advice}")));
                }
                let cell = (!text.is_empty()).then(|| read_cell(text, mark, options.dtype)).transpose();
                table.cells.push(cell.map_err(|cause| bad_cell(line, column, text, cause))?.into());
            }
            table.lines.push(line);
        }
        Ok(table)
    }

    fn numbers(&self) -> impl ExactSizeIterator<Item = Option<Scalar>> {
        self.cells.iter().map(|cell| cell.number())
    }

    /// The cells of one of its own columns, which is not counted as in the file.
    fn column(&self, column: usize) -> impl Iterator<Item = Option<Scalar>> {
        self.cells.iter().skip(column).step_by(self.columns.len()).map(|cell| cell.number())
    }

    fn place(&self, index: usize) -> String {
        place(self.lines[index / self.columns.len()], self.columns[index % self.columns.len()])
    }
}

/// In a single column, a blank line is also how a spreadsheet saves an empty cell.
fn refuse_gaps(outline: &Outline<'_>) -> Result<()> {
    let mut before = outline.header.clone();
    for row in outline.data.iter() {
        if let Some(line) = outline.data.gap(before.as_ref(), &row) {
            let advice = "write nan there, or give the number of rows to skip, which also skips blank ones";
            let cause = "a gap in a single column could be a missing value or a blank row";
            return Err(malformed(format!("{}: {cause}; {advice}", place(line, 0))));
        }
        before = Some(row);
    }
    Ok(())
}

/// Two stray quotes, such as ditto marks, can pair up to a cell whose lines are all whole rows.
fn refuse_hidden_rows(outline: &Outline<'_>, row: &Row) -> Result<()> {
    let Some(column) = row.cells.iter().position(|cell| cell.contains('\n')) else { return Ok(()) };
    let is_whole = |line: &str| {
        let cells = rows::split(line, outline.data.separator);
        let is_value =
            |&column: &usize| cells.get(column).is_some_and(|cell| cell.is_empty() || number::is_number(cell));
        outline.columns.iter().all(is_value) && cells.len() >= row.cells.len()
    };
    let mut lines = outline.data.lines_of(row).filter(|line| !line.is_empty());
    if lines.all(is_whole) { Err(stray_quote(row.line, column)) } else { Ok(()) }
}

fn stray_quote(line: usize, column: usize) -> Error {
    let advice = "to keep a quote as text, double it and put the cell in quotes";
    malformed(format!("{}: a stray quote takes the rows below into its cell; {advice}", place(line, column)))
}

fn read_cell(text: &str, mark: Mark, dtype: Option<DType>) -> Result<Scalar, String> {
    match number::parse(text, mark) {
        Some(Scalar::Float(_)) if dtype.is_none() && number::is_digits(text.trim_start_matches(['+', '-']), 19..) => {
            Err(format!("is too large for int64; {ROUNDING_ADVICE}"))
        }
        Some(Scalar::UInt(_)) if dtype.is_none() => Err(format!("is too large for int64; {ROUNDING_ADVICE}")),
        Some(number) => Ok(number),
        None => Err(number::flaw(text).into()),
    }
}

/// As a spreadsheet shows it: both count from 1, and blank rows count too.
fn place(line: usize, column: usize) -> String {
    format!("row {line}, column {}", column + 1)
}

fn bad_cell(line: usize, column: usize, text: &str, cause: impl Display) -> Error {
    malformed(format!("{}: `{}` {cause}", place(line, column), shown(text)))
}

/// A cell's text, fit for a message.
fn shown(text: &str) -> String {
    const SHOWN: usize = 40;
    let dots = if text.chars().nth(SHOWN).is_some() { "..." } else { "" };
    text.chars().take(SHOWN).flat_map(char::escape_debug).chain(dots.chars()).collect()
}

fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, message)
}
