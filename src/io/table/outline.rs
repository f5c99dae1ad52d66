//! Finds where a table's titles and header end and its data starts.

use super::number::{flaw, is_digits, is_number, is_numeral, is_unlike_an_integer};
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

        match rows.iter().nth(1) {
            // pandas names the columns of a plain array 0, 1, 2, after an empty cell if it writes the index too.
            Some(second) if counts_after_a_gap(&first) && second.cell(0) == "0" => Ok(outline(Some(first), second)),
            Some(second) if could_be_numbered_names(&first, rows.starting_at(&second)) => {
                Err(malformed(format!("row {} counts from 0, and could be a header or data; {ADVICE}", first.line)))
            }
            Some(second) if first.used() > 1 && first.cell(0).is_empty() && has_an_index(rows.starting_at(&second)) => {
                Err(malformed(format!("row {} is above an index, and could be a header or data; {ADVICE}", first.line)))
            }
            _ => Ok(outline(None, first)),
        }
    }

    /// The row that names the columns, which a title does not.
    pub(super) fn names(&self) -> Option<Row> {
        let header = self.header.clone().filter(|header| header.used() >= self.first.used());
        header.or_else(|| self.data.names_in_comments(&self.first))
    }

    /// The header is the first row that has any of the names, or else such a comment above the numbers.
    fn by_names(rows: Rows<'a>, names: &[String]) -> Result<Self> {
        let header = rows.all().iter().find(|row| row.has_any(names)).or_else(|| {
            let first = rows.iter().find(|row| row.cells().any(is_number))?;
            let comments = rows.comments_above(&first).filter(|comment| comment.has_any(names));
            // A note may mention a name too.
            comments.min_by_key(|comment| !comment.fits_above(&first))
        });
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

fn counts<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    cells.enumerate().all(|(n, cell)| cell == n.to_string())
}

fn counts_after_a_gap(row: &Row) -> bool {
    row.cell(0).is_empty() && counts(row.cells().skip(1))
}

/// Whether several rows count from 0 in their first cell.
fn has_an_index(rows: Rows<'_>) -> bool {
    rows.iter().nth(1).is_some() && rows.iter().enumerate().all(|(n, row)| row.cell(0) == n.to_string())
}

/// Whether a first row of numbers is pandas' header 0, 1, 2, for all that the rows `below` show.
fn could_be_numbered_names(first: &Row, below: Rows<'_>) -> bool {
    let width = first.cells.len();
    if !counts(first.cells()) {
        return width > 1 && counts_after_a_gap(first);
    }
    let has_floats = |row: Row| row.cells().any(is_unlike_an_integer);
    // Data that starts so goes on counting, as from `arange`.
    let breaks_off = || below.iter().next().is_some_and(|second| second.cell(0) != width.to_string());
    // A note may happen to have a word for each column.
    let is_separated = |names: Row| below.lines_of(&names).any(|line| line.as_bytes().contains(&below.separator));
    // Too many single columns start with 0 for that to say anything.
    if width == 1 || below.names_in_comments(first).is_some_and(is_separated) {
        false
    } else {
        (width > 3 && breaks_off()) || below.iter().any(has_floats)
    }
}

/// A header of another width than the data means that one of them was split at the wrong places.
fn check_width(header: &Row, first: &Row, advice: &str) -> Result<()> {
    if header.fits_above(first) {
        return Ok(());
    }
    let (names, cells) = (header.used(), first.cells.len());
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
