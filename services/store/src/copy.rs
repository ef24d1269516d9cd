//! Many rows at once: in the binary format of COPY, or as arrays.

mod statement;

use std::borrow::Cow;

use bytes::{BufMut, Bytes, BytesMut};
use sqlx::PgConnection;
use uuid::Uuid;

pub(crate) use self::statement::Statement;

const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const NULL: i32 = -1;

/// Postgres counts microseconds from 2000-01-01.
const EPOCH_2000: i64 = 946_684_800_000_000;

/// Rows are kept and sent in pieces of about this size. A larger value is sent from where it lies.
const PIECE: usize = 64 << 10;

/// Microseconds since the Unix epoch.
pub(crate) struct Micros(pub i64);

/// Text that need not be copied. It must be UTF-8 without NUL.
pub(crate) struct Shared<'a>(pub &'a Bytes, pub std::ops::Range<usize>);

/// A value's type, by its oid in Postgres.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Boolean = 16,
    Bytes = 17,
    Bigint = 20,
    Integer = 23,
    Text = 25,
    Bigints = 1016,
    Time = 1184,
    Uuid = 2950,
}

/// The rows for one table.
pub(crate) struct Rows {
    table: String,
    columns: String,
    width: usize,
    /// As the first row has them.
    kinds: Vec<Kind>,
    pieces: Vec<Bytes>,
    buffer: BytesMut,
    count: usize,
}

impl Rows {
    /// `table` and `columns`, which are joined by commas, are SQL.
    pub fn new(table: &str, columns: &str) -> Self {
        Self {
            table: table.to_owned(),
            columns: columns.to_owned(),
            width: columns.split(',').count(),
            kinds: Vec::new(),
            pieces: Vec::new(),
            buffer: SIGNATURE.into(),
            count: 0,
        }
    }

    /// Starts a row, to which the caller adds a value for each column.
    pub fn row(&mut self) -> &mut Self {
        self.count += 1;
        if self.buffer.len() > PIECE - PIECE / 8 {
            self.pieces.push(std::mem::replace(&mut self.buffer, BytesMut::with_capacity(PIECE)).freeze());
        }
        self.buffer.put_i16(self.width as i16);
        self
    }

    pub fn add<V: Value>(&mut self, value: V) -> &mut Self {
        if self.count == 1 {
            self.kinds.push(V::KIND);
        }
        value.write(self);
        self
    }

    pub async fn send(mut self, connection: &mut PgConnection) -> Result<(), sqlx::Error> {
        if self.count == 0 {
            return Ok(());
        }
        self.buffer.put_i16(-1);
        self.pieces.push(self.buffer.freeze());
        let statement = format!("COPY {} ({}) FROM STDIN (FORMAT binary)", self.table, self.columns);
        let mut copy = connection.copy_in_raw(&statement).await?;
        for piece in self.pieces.iter().flat_map(|piece| piece.chunks(PIECE)) {
            copy.send(piece).await?;
        }
        copy.finish().await.map(drop)
    }

    fn put(&mut self, bytes: &[u8]) {
        self.buffer.put_i32(bytes.len() as i32);
        self.buffer.put_slice(bytes);
    }
}

/// One NUL would fail a whole statement.
pub(crate) fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "").into() } else { text.into() }
}

/// One value of each row, as an array to bind for `unnest`.
pub(crate) fn column<'a, R, T>(rows: &'a [R], value: impl FnMut(&'a R) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
}

pub(crate) trait Value {
    const KIND: Kind;

    fn write(self, rows: &mut Rows);
}

impl<T: Value> Value for Option<T> {
    const KIND: Kind = T::KIND;

    fn write(self, rows: &mut Rows) {
        match self {
            Some(value) => value.write(rows),
            None => rows.buffer.put_i32(NULL),
        }
    }
}

impl Value for &str {
    const KIND: Kind = Kind::Text;

    fn write(self, rows: &mut Rows) {
        rows.put(without_nul(self).as_bytes());
    }
}

impl Value for &[u8] {
    const KIND: Kind = Kind::Bytes;

    fn write(self, rows: &mut Rows) {
        rows.put(self);
    }
}

impl Value for Shared<'_> {
    const KIND: Kind = Kind::Text;

    fn write(self, rows: &mut Rows) {
        let Self(bytes, range) = self;
        if range.len() < PIECE {
            return rows.put(&bytes[range]);
        }
        rows.buffer.put_i32(range.len() as i32);
        rows.pieces.extend([rows.buffer.split().freeze(), bytes.slice(range)]);
    }
}

impl Value for &Bytes {
    const KIND: Kind = Kind::Bytes;

    fn write(self, rows: &mut Rows) {
        Shared(self, 0..self.len()).write(rows);
    }
}

impl Value for bool {
    const KIND: Kind = Kind::Boolean;

    fn write(self, rows: &mut Rows) {
        rows.put(&[self.into()]);
    }
}

impl Value for i32 {
    const KIND: Kind = Kind::Integer;

    fn write(self, rows: &mut Rows) {
        rows.put(&self.to_be_bytes());
    }
}

impl Value for i64 {
    const KIND: Kind = Kind::Bigint;

    fn write(self, rows: &mut Rows) {
        rows.put(&self.to_be_bytes());
    }
}

impl Value for Micros {
    const KIND: Kind = Kind::Time;

    fn write(self, rows: &mut Rows) {
        self.0.saturating_sub(EPOCH_2000).write(rows);
    }
}

impl Value for Uuid {
    const KIND: Kind = Kind::Uuid;

    fn write(self, rows: &mut Rows) {
        rows.put(self.as_bytes());
    }
}

impl Value for &[i64] {
    const KIND: Kind = Kind::Bigints;

    fn write(self, rows: &mut Rows) {
        let count = self.len() as i32;
        // The value's size; then one dimension, no NULLs, the element type, the length, the first index.
        for word in [20 + 12 * count, 1, 0, Kind::Bigint as i32, count, 1] {
            rows.buffer.put_i32(word);
        }
        self.iter().for_each(|element| element.write(rows));
    }
}
