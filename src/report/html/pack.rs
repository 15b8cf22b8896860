//! Packs the charts' numbers small enough that a page can hold every frame of a long run. `script/unpack.js` reads them.
//!
//! The pack is a zlib stream of columns, then JSON that refers to them, then the JSON's offset in four bytes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;

use crate::model::{Span, Time};

/// Of a float's 23, which leaves four digits.
const DROPPED_BITS: u32 = 10;

/// Differences between neighbours, as zigzag varints.
#[derive(Clone, Copy, Serialize)]
pub struct Column {
    offset: usize,
    length: usize,
}

/// Values that each held for a span of time.
#[derive(Clone, Copy, Serialize)]
pub struct Steps {
    pub spans: Column,
    pub values: Column,
    /// How many events each value is the mean of. Without it, a value counts for as long as it held.
    pub counts: Option<Column>,
    /// The largest of those events.
    pub peaks: Option<Column>,
}

pub struct Pack {
    pub window: Span,
    stream: ZlibEncoder<Vec<u8>>,
    written: usize,
    /// By their hash. Kernels mostly have the spans of the frames.
    columns: HashMap<u64, Column>,
}

impl Pack {
    pub fn new(window: Span) -> Self {
        Self { window, stream: ZlibEncoder::new(Vec::new(), Compression::new(2)), written: 0, columns: HashMap::new() }
    }

    pub fn integers(&mut self, values: impl Iterator<Item = i64>) -> Column {
        let (mut bytes, mut length, mut last) = (Vec::new(), 0, 0);
        for value in values {
            let difference = value.wrapping_sub(last);
            let mut rest = ((difference << 1) ^ (difference >> 63)) as u64;
            while rest >= 0x80 {
                bytes.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            bytes.push(rest as u8);
            (length, last) = (length + 1, value);
        }
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        *self.columns.entry(hasher.finish()).or_insert_with(|| {
            self.stream.write_all(&bytes).expect("memory takes any write");
            self.written += bytes.len();
            Column { offset: self.written - bytes.len(), length }
        })
    }

    pub fn floats(&mut self, values: impl Iterator<Item = f64>) -> Column {
        let rounded = |bits: u32| (i64::from(bits) + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
        self.integers(values.map(|value| rounded((value as f32).to_bits())))
    }

    /// Each start and end, in microseconds since the window's start.
    pub fn spans(&mut self, spans: impl Iterator<Item = Span>) -> Column {
        let origin = self.window.start;
        let microseconds = |time: Time| (time.0 / 1000) as i64 - (origin.0 / 1000) as i64;
        self.integers(spans.flat_map(|span| [span.start, span.end].map(microseconds)))
    }

    /// `None` if there are none.
    pub fn levels(&mut self, levels: impl Iterator<Item = (Span, f64)>) -> Option<Steps> {
        let levels: Vec<_> = levels.collect();
        (!levels.is_empty()).then(|| Steps {
            spans: self.spans(levels.iter().map(|level| level.0)),
            values: self.floats(levels.iter().map(|level| level.1)),
            counts: None,
            peaks: None,
        })
    }

    /// In base64.
    pub fn finish(mut self, index: &serde_json::Value) -> String {
        let rest = [index.to_string().as_bytes(), &(self.written as u32).to_le_bytes()].concat();
        let packed = self.stream.write_all(&rest).and_then(|()| self.stream.finish());
        BASE64_STANDARD.encode(packed.expect("memory takes any write"))
    }
}
