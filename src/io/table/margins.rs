//! The columns at a table's sides that hold no data.

use super::outline::Outline;
use super::{Table, malformed, place};
use crate::{Result, Scalar};

impl Table {
    /// Drops the nameless columns at either side that are empty, and one that only numbers the rows, as pandas and R
    /// write it. Any other index cannot be told from data whose name was left out.
    pub(super) fn drop_margins(&mut self, outline: &Outline<'_>) -> Result<()> {
        let (width, header) = (self.columns.len(), outline.header.as_ref());
        let is_nameless = |column| header.is_none_or(|header| header.cell(column).is_empty());
        let is_margin = |column| is_nameless(column) && self.column(column).all(|cell| cell.is_none());
        let counts_from =
            |column, start| self.column(column).zip(start..).all(|(cell, n)| cell == Some(Scalar::Int(n)));

        let Some(mut start) = (0..width).find(|&column| !is_margin(column)) else { return Ok(()) };
        let end = (start..width).rfind(|&column| !is_margin(column)).unwrap_or(start) + 1;
        // A title in a cell of its own names no columns.
        if let Some(header) = header.filter(|header| header.used() == end) {
            let is_before_names = |column| column + 1 < end && is_nameless(column);
            if is_before_names(start) && (counts_from(start, 0) || counts_from(start, 1)) {
                start += 1;
            }
            // The last row of text may hold units, which a column can lack.
            let mut above = outline.data.all().iter().take_while(|row| row.line < header.line);
            if is_before_names(start)
                && self.column(start).all(|cell| cell.is_some())
                && !above.any(|row| row.used() == end && !row.cell(start).is_empty())
            {
                let cause = "a column without a name could be an index or data";
                let advice = "to leave it out, name the columns to read; to keep it, give the number of rows to skip";
                return Err(malformed(format!("{}: {cause}; {advice}", place(header.line, start))));
            }
        }
        let mut columns = (0..width).cycle();
        self.cells.retain(|_| columns.next().is_some_and(|column| (start..end).contains(&column)));
        self.columns = (start..end).collect();
        Ok(())
    }
}
