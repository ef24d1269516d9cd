use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

use super::safe;

/// A longer cell sticks out, so that one whole message does not pad every other row to its length.
const WIDEST_COLUMN: usize = 200;

/// Aligned columns under a heading. Every cell is made [`safe`].
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        let mut table = Self(Vec::new());
        table.row(headings);
        table
    }

    /// Cells of mixed types go in as `[&name as &dyn Display, &count]`.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        self.0.push(cells.into_iter().map(|cell| safe(&cell.to_string())).collect());
    }

    /// Whether there is nothing under the heading.
    pub fn is_empty(&self) -> bool {
        self.0.len() == 1
    }
}

impl Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width_of = |column| {
            let widths = self.0.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width());
            widths.max().unwrap_or(0).min(WIDEST_COLUMN)
        };
        let widths: Vec<usize> = (0..self.0[0].len()).map(width_of).collect();
        for row in &self.0 {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(&widths) {
                line += cell;
                line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width()) + 2));
            }
            writeln!(formatter, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_cells_hold() {
        let mut table = Table::new(["NAME", "NOTE"]);
        table.row(["山田太郎", "wide"]);
        table.row(["a\nb", ""]);
        assert_eq!(table.to_string(), "NAME      NOTE\n山田太郎  wide\na\\nb\n");
    }
}
