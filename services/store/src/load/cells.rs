//! A message cut into the cells of its segments' rows.

use std::ops::Range;

use bytes::Bytes;
use heptad_hl7::{Message, SegmentName};

use crate::copy::{Shared, without_nul};
use crate::tables::{Column, Needs};

#[derive(Debug, Default)]
pub(crate) struct Cells {
    /// Most values are slices of this, the message's text.
    text: Bytes,
    /// The others, which had an escape or a NUL, lie here.
    rewritten: Bytes,
    cells: Vec<Cell>,
    rows: Vec<Row>,
    /// How many values are past the last field or component that gets a column.
    pub past_limits: usize,
    pub had_nul: bool,
}

#[derive(Debug)]
pub(super) struct Cell {
    pub column: Column,
    is_rewritten: bool,
    start: u32,
    end: u32,
}

#[derive(Debug)]
pub(super) struct Row {
    pub segment: SegmentName,
    pub parent: Option<i32>,
    cells: Range<usize>,
}

impl Cells {
    /// `message` is parsed from `text`.
    pub fn of(message: &Message, text: &Bytes) -> Self {
        let has_nul = message.as_str().contains('\0');
        let mut this = Self { text: text.clone(), had_nul: has_nul, ..Self::default() };
        this.cells.reserve((text.len() / 6).min(1024));
        let mut rewritten = Vec::new();
        // Each ADD has its own row, and the cells of the segment before it stay as sent. Only a result is whole.
        let joined = message.joined();
        let joined = joined.as_deref().and_then(|text| Message::parse_in(text, message.charset()).ok());
        let mut results = joined.as_ref().unwrap_or(message).segments_named(SegmentName::OBX);
        for (segment, parent) in message.segments().zip(message.parents()) {
            let first = this.cells.len();
            segment.cells(|cell| match Column::new(cell.field, cell.component) {
                Some(column) => this.push(column, cell.value, has_nul, &mut rewritten),
                None => this.past_limits += 1,
            });
            let result = (segment.name() == SegmentName::OBX).then(|| results.next()).flatten();
            if let Some(value) = result.and_then(|obx| obx.result_data()) {
                this.push(Column::RESULT_DATA, &value, has_nul, &mut rewritten);
            }
            let parent = parent.map(|position| position as i32);
            this.rows.push(Row { segment: segment.name(), parent, cells: first..this.cells.len() });
        }
        this.rewritten = rewritten.into();
        this
    }

    fn push(&mut self, column: Column, value: &str, text_has_nul: bool, rewritten: &mut Vec<u8>) {
        let is_slice = !text_has_nul && self.text.as_ptr_range().contains(&value.as_ptr());
        let (start, length) = if is_slice {
            (value.as_ptr().addr() - self.text.as_ptr().addr(), value.len())
        } else {
            let clean = without_nul(value);
            self.had_nul |= clean.len() < value.len();
            rewritten.extend_from_slice(clean.as_bytes());
            (rewritten.len() - clean.len(), clean.len())
        };
        if length > 0 {
            self.cells.push(Cell {
                column,
                is_rewritten: !is_slice,
                start: start as u32,
                end: (start + length) as u32,
            });
        }
    }

    pub fn segment_count(&self) -> i32 {
        self.rows.len() as i32
    }

    pub fn add_needs_to(&self, needs: &mut Needs) {
        for (_, row, cells) in self.rows() {
            let columns = needs.entry(row.segment).or_default();
            for cell in cells {
                columns.insert(cell.column);
            }
        }
    }

    /// Each segment's `IDX`, with its cells in the order of their columns.
    pub(super) fn rows(&self) -> impl Iterator<Item = (i32, &Row, &[Cell])> {
        (1..).zip(&self.rows).map(|(index, row)| (index, row, &self.cells[row.cells.clone()]))
    }

    pub(super) fn value(&self, cell: &Cell) -> Shared<'_> {
        Shared(
            if cell.is_rewritten { &self.rewritten } else { &self.text },
            cell.start as usize..cell.end as usize,
        )
    }
}
