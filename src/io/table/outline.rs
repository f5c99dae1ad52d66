//! Finds where a table's titles and header end and its data starts.

use super::number::{flaw, is_digits, is_number, is_numeral};
use super::rows::{Row, Rows};
use super::{bad_cell, malformed};
use crate::io::ReadOptions;
use crate::{Error, Result};

const ADVICE: &str = "give the number of rows to skip";

pub(super) struct Outline<'a> {
    /// The last row of text before the data, which may also be a title.
    pub(super) header: Option<Row>,
    pub(super) first: Row,
    /// The columns to read.
    pub(super) columns: Vec<usize>,
    pub(super) data: Rows<'a>,
}

impl<'a> Outline<'a> {
    pub(super) fn find(rows: Rows<'a>, options: &ReadOptions) -> Result<Self> {
        if !options.columns.is_empty() {
            return Self::by_names(rows, &options.columns);
        }
        let outline = |header, first: Row| Self {
            header,
            data: rows.starting_at(&first),
            columns: (0..first.cells.len()).collect(),
            first,
        };
        if options.skip_rows.is_some() {
            return rows.iter().next().map(|first| outline(None, first)).ok_or_else(no_numbers);
        }
        let (header, first) = first_of_numbers(rows)?;
        if let Some(header) = &header {
            let outline = outline(Some(header.clone()), first);
            return outline.check_header(header, options).map(|()| outline);
        }

        // pandas names the columns of a plain array 0, 1, 2, after an empty cell if it writes the index too.
        let counts_from = |start| first.cells().skip(start).enumerate().all(|(n, cell)| cell == n.to_string());
        let has_fraction = |row: Row| row.cells().any(|cell| cell.contains(['.', ',']));
        let starts_with = |row: &Row, text: &str| row.cells().next() == Some(text);
        let width = first.cells.len();
        // Data that starts so goes on counting, as from `arange`.
        let breaks_off = |row: &Row| width > 3 && !starts_with(row, &width.to_string());
        match rows.iter().nth(1) {
            Some(second) if starts_with(&first, "") && counts_from(1) && starts_with(&second, "0") => {
                Ok(outline(Some(first), second))
            }
            Some(second) if counts_from(0) && (breaks_off(&second) || (width > 2 && has_fraction(second.clone()))) => {
                Err(malformed(format!("row {} counts from 0, and could be a header or data; {ADVICE}", first.line)))
            }
            _ => Ok(outline(None, first)),
        }
    }

    /// The header is the first row that has any of the names.
    fn by_names(rows: Rows<'a>, names: &[String]) -> Result<Self> {
        let header = rows.all().iter().find(|row| row.cells().any(|cell| names.iter().any(|name| name == cell)));
        let header = header.ok_or_else(|| malformed(format!("no column is named `{}`", names.join("` or `"))))?;
        let column = |name: &String| {
            let mut found = (0..header.cells.len()).filter(|&column| header.cell(column) == name);
            match (found.next(), found.next()) {
                (Some(column), None) => Ok(column),
                (None, _) => Err(malformed(format!("row {} has no column named `{name}`", header.line))),
                _ => Err(malformed(format!("row {} has several columns named `{name}`", header.line))),
            }
        };
        let columns: Vec<_> = names.iter().map(column).collect::<Result<_>>()?;
        let first_of = |rows: Rows<'_>| rows.iter().find(|row| row.line > header.line);
        let has_labels = !columns.contains(&0) && first_of(rows).is_none_or(|row| !is_numeral(row.cell(0)));
        let rows = if has_labels { rows.labelled(header.used()) } else { rows };
        let first = first_of(rows).ok_or_else(no_numbers)?;
        check_width(&header, &first, "the names would not match their columns")?;
        Ok(Self { header: Some(header), data: rows.starting_at(&first), first, columns })
    }

    fn check_header(&self, header: &Row, options: &ReadOptions) -> Result<()> {
        let line = header.line;
        if header.cells().filter(|cell| !cell.is_empty()).count() > 1 {
            check_width(header, &self.first, &format!("if row {line} is a title, {ADVICE}"))?;
        }
        let could_be_decimal = |row: Row| match row.cells.iter().collect::<Vec<_>>()[..] {
            [whole, fraction] => is_digits(whole.trim_start_matches('-'), 1..) && is_digits(fraction, 1..),
            _ => row.cells.len() == 1,
        };
        let may_be_one_column = header.cells.len() == 1 && self.data.separator == b',' && options.decimal.is_none();
        if may_be_one_column && self.data.iter().all(could_be_decimal) {
            let cause = format!("row {line} has one name, so the commas below could separate columns or decimals");
            return Err(malformed(format!("{cause}; give the decimal mark")));
        }
        Ok(())
    }
}

/// A header of another width than the data means that one of them was split at the wrong places.
fn check_width(header: &Row, first: &Row, advice: &str) -> Result<()> {
    let (names, cells) = (header.used(), first.cells.len());
    if names <= cells && first.used() <= header.cells.len() {
        return Ok(());
    }
    Err(malformed(format!("row {} has {names} names, but row {} has {cells} cells; {advice}", header.line, first.line)))
}

/// Whether a cell is more likely a value, if a flawed one such as `<0.1` or `#DIV/0!`, than a name.
fn is_like_a_value(cell: &str) -> bool {
    let has_digits_only = cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic);
    has_digits_only || is_numeral(cell) || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

/// The first row with only numbers, and before it the last with only text.
fn first_of_numbers(rows: Rows<'_>) -> Result<(Option<Row>, Row)> {
    // A row of both is a title if a header follows. Otherwise it may be data with a flaw, which must not be skipped.
    let (mut header, mut mixed) = (None, None);
    for row in rows.iter() {
        let text = row.cells().enumerate().find(|(_, cell)| !cell.is_empty() && !is_number(cell));
        let Some((column, text)) = text else {
            return mixed.map_or(Ok((header, row)), Err);
        };
        // A lone cell has no neighbours to tell by.
        let starts_like_a_number = text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        // Under a header, `?`, `-` or `NA` stands for a value.
        let is_placeholder =
            |cell: &str| !cell.is_empty() && (is_number(cell) || !cell.contains(char::is_alphanumeric));
        let looks_like_data = row.cells().any(is_like_a_value)
            || (header.is_some() && row.cells().any(is_placeholder))
            || (row.used() == 1 && starts_like_a_number);
        if !looks_like_data {
            (header, mixed) = (Some(row), None);
        } else if mixed.is_none() {
            let mut cause = flaw(text).to_owned();
            match header {
                None => cause += &format!("; if this row is a title or a header, {ADVICE}"),
                Some(_) => cause += "; to leave its column out, name the columns to read",
            }
            mixed = Some(bad_cell(row.line, column, text, cause));
        }
    }
    Err(mixed.unwrap_or_else(no_numbers))
}

fn no_numbers() -> Error {
    malformed("the table has no row of numbers")
}
