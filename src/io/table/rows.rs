//! Bytes to rows of cells.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};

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

    /// With the space, so that Excel's `#N/A` is none.
    fn is_comment(&self) -> bool {
        self.cells.get(0).is_some_and(|cell| cell.starts_with("# ") || cell.trim_end() == "#" && self.used() == 1)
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
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, skipped: usize) -> Self {
        let offset = text.split_inclusive('\n').take(skipped).map(str::len).sum();
        Self { text, offset, line: skipped.saturating_add(1), separator: b',' }
    }

    pub(super) fn separated_by(self, separator: u8) -> Self {
        Self { separator, ..self }
    }

    /// With the lines that were skipped.
    pub(super) fn all(self) -> Self {
        Self { offset: 0, line: 1, ..self }
    }

    pub(super) fn starting_at(self, row: &Row) -> Self {
        Self { offset: row.offset, line: row.line, ..self }
    }

    /// Leaves out blank rows and comments.
    pub(super) fn iter(self) -> impl Iterator<Item = Row> {
        let bytes = &self.text.as_bytes()[self.offset..];
        let reader =
            ReaderBuilder::new().has_headers(false).flexible(true).delimiter(self.separator).from_reader(bytes);
        // Text in memory with rows of any length gives the parser nothing to fail at.
        let rows = reader.into_records().flatten().filter_map(move |cells| {
            // A record's position is before the blank lines that lead up to it.
            let (start, line) = cells.position().map(|at| (at.byte() as usize, at.line() as usize))?;
            let blanks = bytes[start..].iter().take_while(|&&byte| byte == b'\n').count();
            let row = Row { line: self.line + line - 1 + blanks, offset: self.offset + start + blanks, cells };
            // pandas writes the empty cell of a single column as a pair of quotes.
            let is_empty_cell = row.cells.len() == 1 && bytes[start + blanks..].starts_with(b"\"\"");
            (is_empty_cell || !row.is_blank()).then_some(row)
        });
        rows.filter(|row| !row.is_comment())
    }
}
