//! Bytes to rows of cells.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};

use super::stray_quote;
use crate::Result;

/// The comma is last, because it also turns up inside numbers.
pub(super) const SEPARATORS: [u8; 4] = [b';', b'\t', b'|', b','];
/// As a separator, it stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';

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
    used: usize,
}

impl Row {
    fn new(line: usize, offset: usize, cells: StringRecord) -> Self {
        let used = cells.len() - cells.iter().rev().take_while(|cell| trimmed(cell).is_empty()).count();
        Self { line, offset, is_like_a_comment: false, cells, used }
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(trimmed)
    }

    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", trimmed)
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn used(&self) -> usize {
        self.used
    }

    pub(super) fn has_any(&self, names: &[String]) -> bool {
        self.cells().any(|cell| names.iter().any(|name| name == cell))
    }

    /// Whether it has as many names as `data` has cells, but for empty ones at the end.
    pub(super) fn fits_above(&self, data: &Self) -> bool {
        self.used() <= data.cells.len() && data.used() <= self.cells.len()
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

/// The cells of a line, with no regard for quotes.
pub(super) fn split(line: &str, separator: u8) -> StringRecord {
    if separator == SPACES {
        line.split_whitespace().collect()
    } else {
        line.split(char::from(separator)).map(str::trim).collect()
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

    /// The comments above `data`, as the rows of names that `numpy.savetxt` writes there. Its user types those, and often
    /// with another separator than the data's.
    pub(super) fn comments_above(self, data: &Row) -> impl Iterator<Item = Row> {
        let rows = self.all().with_comments().take_while(|row| row.line < data.line);
        rows.filter(|row| row.is_like_a_comment).filter_map(move |row| {
            let text = self.lines_of(&row).next()?.strip_prefix('#')?;
            let names = |separator| Row::new(row.line, row.offset, split(text, separator));
            let own = Some(self.separator).filter(|&own| own != SPACES);
            let fitting = own.into_iter().chain(SEPARATORS).map(names).find(|names| names.fits_above(data));
            let likeliest = own.filter(|&own| text.contains(char::from(own))).unwrap_or(SPACES);
            Some(fitting.unwrap_or_else(|| names(likeliest)))
        })
    }

    /// The last comment above `data` that has a name for each of its cells.
    pub(super) fn names_in_comments(self, data: &Row) -> Option<Row> {
        self.comments_above(data).filter(|names| names.used() > 0 && names.fits_above(data)).last()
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
            let cells = if self.separator == SPACES {
                cells.iter().flat_map(|cell| cell.split('\t')).filter(|cell| !cell.is_empty()).collect()
            } else {
                cells
            };
            let mut row = Row::new(line, offset, cells);
            // With the space, so that Excel's `#N/A` is none. Nor is a quoted cell.
            row.is_like_a_comment = bytes[start + blanks..].starts_with(b"# ")
                || (bytes[start + blanks..].starts_with(b"#") && row.cell(0) == "#" && row.used() == 1);
            // pandas writes the empty cell of a single column as a pair of quotes.
            let is_empty_cell = row.cells.len() == 1 && bytes[start + blanks..].starts_with(b"\"\"");
            (is_empty_cell || !row.is_blank()).then_some(row)
        })
    }
}
