//! CSV and TSV: tables of numbers, as spreadsheets and scripts save them.
//!
//! Whatever is skipped or guessed must be beyond doubt. Where the text could mean two things, the error names the row,
//! the column and the option that settles it.

mod dialect;
mod number;
mod outline;
mod rows;
mod write;

use std::fmt::Display;

use self::number::Mark;
use self::outline::Outline;
use self::rows::{Row, Rows};
pub(super) use self::write::encode;
use super::convert::{self, whole};
use super::{Format, ReadOptions, elements};
use crate::{Array, DType, Device, Error, ErrorKind, Result, Scalar};

const ROUNDING_ADVICE: &str = "to round it, load the table as float64";

pub(super) fn decode(device: &Device, bytes: &[u8], format: Format, options: &ReadOptions) -> Result<Array> {
    let text = rows::text(bytes);
    let given_mark = options.decimal.map(Mark::of).transpose()?;
    let rows = Rows::new(&text, options.skip_rows.unwrap_or(0));
    let rows = rows.separated_by(dialect::separator(rows, format, given_mark));
    rows.refuse_stray_quotes()?;
    let outline = Outline::find(rows, options)?;
    let mark = given_mark.map_or_else(|| dialect::decimal_mark(outline.data, &outline.columns), Ok)?;

    let mut table = Table::read(&outline, mark, options)?;
    if options.columns.is_empty() {
        table.drop_margins(outline.header.as_ref());
    }
    if outline.first.cells.len() == 1 && options.skip_rows.is_none() {
        refuse_gaps(&outline)?;
    }
    let shape = [table.lines.len(), table.columns.len()];
    let dtype = options.dtype.map_or_else(|| table.narrowest_type(), Ok)?;
    let numbers = table.cells.iter().map(|cell| cell.unwrap_or(Scalar::Float(f64::NAN)));
    convert::upload(device, if table.columns.len() == 1 { &shape[..1] } else { &shape }, dtype, numbers, |index| {
        table.place(index)
    })
}

/// At least one row and one column of cells, which are `None` where they are empty.
struct Table {
    cells: Vec<Option<Scalar>>,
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
                    let advice = "separate cells with commas, or give the decimal mark to read one number";
                    return Err(bad_cell(line, column, text, format!("could be several numbers; {advice}")));
                }
                let cell = (!text.is_empty()).then(|| read_cell(text, mark, options.dtype)).transpose();
                table.cells.push(cell.map_err(|cause| bad_cell(line, column, text, cause))?);
            }
            table.lines.push(line);
        }
        Ok(table)
    }

    /// Drops the nameless columns at either side that are empty, and one that only numbers the rows, as pandas and R
    /// write it.
    fn drop_margins(&mut self, header: Option<&Row>) {
        let width = self.columns.len();
        let cells = |column: usize| self.cells.iter().skip(column).step_by(width);
        let is_nameless = |column| header.is_none_or(|header| header.cell(column).is_empty());
        let is_margin = |column: usize| is_nameless(column) && cells(column).all(Option::is_none);
        let counts_from = |column, start| cells(column).zip(start..).all(|(cell, n)| *cell == Some(Scalar::Int(n)));

        let Some(mut start) = (0..width).find(|&column| !is_margin(column)) else { return };
        let end = (start..width).rfind(|&column| !is_margin(column)).unwrap_or(start) + 1;
        // A title in a cell of its own names no columns.
        let names_the_rest = header.is_some_and(|header| header.used() == end) && start + 1 < end;
        if names_the_rest && is_nameless(start) && (counts_from(start, 0) || counts_from(start, 1)) {
            start += 1;
        }
        let mut columns = (0..width).cycle();
        self.cells.retain(|_| columns.next().is_some_and(|column| (start..end).contains(&column)));
        self.columns = (start..end).collect();
    }

    /// `float32`, unless that would round an integer or a number is outside its range.
    fn narrowest_type(&self) -> Result<DType> {
        let is_written_from_f32 =
            |value: f64| f64::from(value as f32) == value || (value as f32).to_string().parse() == Ok(value);
        let survives = |cell: &Scalar| match *cell {
            Scalar::Int(value) => value as f32 as i128 == value.into(),
            Scalar::Float(value) if value.is_normal() && !(value as f32).is_normal() => is_written_from_f32(value),
            // With an exponent, as `numpy.savetxt` writes integers. But 3e12 is only a large number.
            Scalar::Float(value) if value.fract() == 0.0 && value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64 => {
                is_written_from_f32(value)
            }
            // Such as a time in seconds, of which f32 would round even the whole part.
            Scalar::Float(value) if value.fract().abs() > 0.0 => value.abs() < f64::from(1 << f32::MANTISSA_DIGITS),
            _ => true,
        };
        let outgrows_f64 =
            |cell: &Option<Scalar>| matches!(*cell, Some(Scalar::Int(n)) if n as f64 as i128 != n.into());
        if self.cells.iter().flatten().all(survives) {
            Ok(DType::F32)
        } else if self.cells.iter().all(|cell| cell.and_then(whole::<i32>).is_some()) {
            Ok(DType::I32)
        } else if self.cells.iter().all(|cell| cell.and_then(whole::<i64>).is_some()) {
            Ok(DType::I64)
        } else if let Some((index, Some(integer))) = self.cells.iter().enumerate().find(|(_, cell)| outgrows_f64(cell))
        {
            let cause = format!("{integer} needs int64, and other cells need a float; {ROUNDING_ADVICE}");
            Err(Error::new(ErrorKind::Type, format!("{}: {cause}", self.place(index))))
        } else {
            Ok(DType::F64)
        }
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
        let cells: Vec<_> = line.split(char::from(outline.data.separator)).map(str::trim).collect();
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
        Some(number) => Ok(number),
        None => Err(number::flaw(text).into()),
    }
}

/// As a spreadsheet shows it: both count from 1, and blank rows count too.
fn place(line: usize, column: usize) -> String {
    format!("row {line}, column {}", column + 1)
}

fn bad_cell(line: usize, column: usize, text: &str, cause: impl Display) -> Error {
    const SHOWN: usize = 40;
    let dots = if text.chars().nth(SHOWN).is_some() { "..." } else { "" };
    let text: String = text.chars().take(SHOWN).flat_map(char::escape_debug).collect();
    malformed(format!("{}: `{text}{dots}` {cause}", place(line, column)))
}

fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, message)
}
