//! A CSV table that lies among other text, with columns that differ between versions.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

/// The tools write commas; a spreadsheet may have saved the others.
const DELIMITERS: [u8; 3] = *b",;\t";

/// The cells of one line at a time.
struct Cells {
    reader: Box<Reader>,
    text: Vec<u8>,
    ranges: Vec<Range<usize>>,
}

impl Cells {
    fn new(delimiter: u8) -> Self {
        let reader = Box::new(ReaderBuilder::new().delimiter(delimiter).build());
        Self { reader, text: Vec::new(), ranges: Vec::new() }
    }

    /// Counts them up to the last that is not empty.
    fn split(&mut self, line: &str) -> usize {
        self.reader.reset();
        self.text.resize(line.len() + 1, 0);
        self.ranges.clear();
        let (mut input, mut cell) = (line.as_bytes(), 0..0);
        loop {
            let (result, read, written) = self.reader.read_field(input, &mut self.text[cell.end..]);
            (input, cell.end) = (&input[read..], cell.end + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::Field { .. } => {
                    self.ranges.push(std::mem::replace(&mut cell.start, cell.end)..cell.end)
                }
                ReadFieldResult::OutputFull | ReadFieldResult::End => break,
            }
        }
        (0..self.ranges.len()).rfind(|column| !self.get(*column).is_empty()).map_or(0, |last| last + 1)
    }

    fn get(&self, column: usize) -> &str {
        let cell = self.ranges.get(column).and_then(|range| str::from_utf8(&self.text[range.clone()]).ok());
        cell.unwrap_or_default().trim()
    }
}

pub struct CsvColumns<const N: usize> {
    cells: Cells,
    wanted: [Option<usize>; N],
    width: usize,
    /// Where commas do not part the cells, they are decimal commas.
    pub decimal_commas: bool,
}

impl<const N: usize> CsvColumns<N> {
    /// `Some` if `line` is a header with the first `required` of `names`.
    pub fn from_header(line: &str, names: [&str; N], required: usize) -> Option<Self> {
        let lower_case = line.to_ascii_lowercase();
        if !names[..required].iter().all(|name| lower_case.contains(name)) {
            return None;
        }
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut cells = Cells::new(delimiter);
            let width = cells.split(&lower_case);
            let wanted = names.map(|name| (0..width).find(|column| cells.get(*column) == name));
            let decimal_commas = delimiter != b',';
            wanted[..required].iter().all(Option::is_some).then_some(Self { cells, wanted, width, decimal_commas })
        })
    }

    /// The wanted cells, empty where the row lacks one, and how the row's width compares with the header's.
    pub fn row(&mut self, line: &str) -> ([&str; N], std::cmp::Ordering) {
        let width = self.cells.split(line);
        (self.wanted.map(|column| column.map_or("", |column| self.cells.get(column))), width.cmp(&self.width))
    }
}
