//! Bytes to rows of cells.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};

use super::stray_quote;
use crate::Result;

/// The text, with `\n` between its lines. It is UTF-8 unless a byte-order mark says otherwise: the names in a header
/// may then be garbled, but no number is.
pub(super) fn text(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // Rows are numbered by their line feeds. Python on Windows can double the carriage return.
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    }
}

#[derive(Clone)]
pub(super) struct Row {
    /// Counted from 1.
    pub(super) line: usize,
    /// Where it starts in the whole text.
    offset: usize,
    /// Whether it starts as a comment does.
    pub(super) is_like_a_comment: bool,
    pub(super) cells: StringRecord,
}

impl Row {
    pub(super) fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.cells.iter().map(trimmed)
    }

    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", trimmed)
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn used(&self) -> usize {
        self.cells.len() - self.cells().rev().take_while(|cell| cell.is_empty()).count()
    }

    fn is_blank(&self) -> bool {
        self.used() == 0
    }

    /// The line after its last. Quoted cells can hold line breaks.
    pub(super) fn next_line(&self) -> usize {
        self.line + 1 + self.cells.as_slice().matches('\n').count()
    }
}

fn trimmed(cell: &str) -> &str {
    match cell.trim() {
        // The parser sees quotes only at the very start of a cell, and so not after `, `.
        cell if cell.starts_with('"') => cell.trim_matches('"').trim(),
        cell => cell,
    }
}

/// The rows of a text from some line on, which can be gone through many times.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    pub(super) separator: u8,
    /// A row of this many cells is kept even if it starts as a comment does.
    labelled_width: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, skipped: usize) -> Self {
        let offset = text.split_inclusive('\n').take(skipped).map(str::len).sum();
        Self { text, offset, line: skipped.saturating_add(1), separator: b',', labelled_width: usize::MAX }
    }

    pub(super) fn separated_by(self, separator: u8) -> Self {
        Self { separator, ..self }
    }

    /// For a table whose first column holds text, which may start with `#`.
    pub(super) fn labelled(self, width: usize) -> Self {
        Self { labelled_width: width, ..self }
    }

    /// With the lines that were skipped.
    pub(super) fn all(self) -> Self {
        Self { offset: 0, line: 1, ..self }
    }

    pub(super) fn starting_at(self, row: &Row) -> Self {
        Self { offset: row.offset, line: row.line, ..self }
    }

    /// The lines of the text that a row was parsed from.
    pub(super) fn lines_of(self, row: &Row) -> impl Iterator<Item = &'a str> {
        self.text[row.offset..].lines().take(row.next_line() - row.line)
    }

    /// The first blank line between two rows, or before the first.
    pub(super) fn gap(self, before: Option<&Row>, after: &Row) -> Option<usize> {
        let (offset, line, skipped) =
            before.map_or((0, 1, 0), |row| (row.offset, row.line, row.next_line() - row.line));
        let mut between = (line..after.line).zip(self.text[offset..].lines()).skip(skipped);
        let is_blank = |text: &str| text.chars().all(|c| c.is_whitespace() || c == char::from(self.separator));
        between.find(|(_, text)| is_blank(text)).map(|(line, _)| line)
    }

    /// A quote that is not closed at the end of a cell makes the parser take the rows below into that cell.
    pub(super) fn refuse_stray_quotes(self) -> Result<()> {
        for row in self.with_comments() {
            let mut rest = &self.text[row.offset..];
            for (column, cell) in row.cells.iter().enumerate().filter(|(_, cell)| cell.contains('\n')) {
                let opened = format!("\"{}", cell.trim_end_matches(' ').replace('"', "\"\""));
                let closed =
                    rest.split_once(&opened).and_then(|(_, rest)| rest.trim_start_matches(' ').strip_prefix('"'));
                rest = closed.ok_or_else(|| stray_quote(row.line, column))?;
            }
        }
        Ok(())
    }

    /// Leaves out blank rows and comments.
    pub(super) fn iter(self) -> impl Iterator<Item = Row> {
        self.with_comments().filter(move |row| !row.is_like_a_comment || row.cells.len() >= self.labelled_width)
    }

    fn with_comments(self) -> impl Iterator<Item = Row> {
        let bytes = &self.text.as_bytes()[self.offset..];
        let mut reader =
            ReaderBuilder::new().has_headers(false).flexible(true).delimiter(self.separator).from_reader(bytes);
        // The reader's own iterator would give every record the room of the widest so far.
        let mut room = (0, 0);
        let records = std::iter::from_fn(move || {
            let mut cells = StringRecord::with_capacity(room.0, room.1);
            // Text in memory with rows of any length gives the parser nothing to fail at.
            let found = reader.read_record(&mut cells).ok()?;
            room = (cells.as_slice().len() + 16, cells.len() + 1);
            found.then_some(cells)
        });
        records.filter_map(move |cells| {
            // A record's position is before the blank lines that lead up to it.
            let (start, line) = cells.position().map(|at| (at.byte() as usize, at.line() as usize))?;
            let blanks = bytes[start..].iter().take_while(|&&byte| byte == b'\n').count();
            let (line, offset) = (self.line + line - 1 + blanks, self.offset + start + blanks);
            let mut row = Row { line, offset, is_like_a_comment: false, cells };
            // With the space, so that Excel's `#N/A` is none. Nor is a quoted cell.
            row.is_like_a_comment = bytes[start + blanks..].starts_with(b"# ")
                || (bytes[start + blanks..].starts_with(b"#") && row.cell(0) == "#" && row.used() == 1);
            // pandas writes the empty cell of a single column as a pair of quotes.
            let is_empty_cell = row.cells.len() == 1 && bytes[start + blanks..].starts_with(b"\"\"");
            (is_empty_cell || !row.is_blank()).then_some(row)
        })
    }
}
