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
    pub numbers: Numbers,
}

impl<const N: usize> CsvColumns<N> {
    /// `Some` if `line` is a header with the first `required` of `names`.
    ///
    /// Case, blanks, underscores and a `[unit]` do not count. `a|b` is `a`, or else `b`.
    pub fn from_header(line: &str, names: [&str; N], required: usize) -> Option<Self> {
        let line = line.to_ascii_lowercase();
        if !names[..required].iter().all(|names| names.split('|').any(|name| line.contains(name))) {
            return None;
        }
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut cells = Cells::new(delimiter);
            let width = cells.split(&line);
            let plain =
                |name: &str| name.split('[').take(1).flat_map(|name| name.split([' ', '_'])).collect::<String>();
            let titles: Vec<String> = (0..width).map(|column| plain(cells.get(column))).collect();
            let wanted =
                names.map(|names| names.split('|').find_map(|name| titles.iter().position(|own| *own == plain(name))));
            let numbers = Numbers { decimal_commas: delimiter != b',' };
            wanted[..required].iter().all(Option::is_some).then_some(Self { cells, wanted, width, numbers })
        })
    }

    /// Which of the wanted columns the header has.
    pub fn present(&self) -> [bool; N] {
        self.wanted.map(|column| column.is_some())
    }

    /// The wanted cells, empty where the row lacks one, and how the row's width compares with the header's.
    pub fn row(&mut self, line: &str) -> ([&str; N], std::cmp::Ordering) {
        let width = self.cells.split(line);
        if self.cells.ranges.len() < self.width {
            // The line may have been cut in its last cell.
            self.cells.ranges.pop();
        }
        (self.wanted.map(|column| column.map_or("", |column| self.cells.get(column))), width.cmp(&self.width))
    }
}

/// How a table spells its numbers.
#[derive(Clone, Copy)]
pub struct Numbers {
    /// Where commas do not part the cells, they are decimal commas.
    decimal_commas: bool,
}

impl Numbers {
    pub fn parse(self, cell: &str) -> Option<f64> {
        if self.decimal_commas { cell.replace(',', ".").parse() } else { cell.parse() }.ok()
    }

    /// The tools write 0 or `NA` for a sensor that they cannot read.
    pub fn sensed(self, cell: &str) -> Option<f64> {
        self.parse(cell).filter(|value| value.is_finite() && *value > 0.0)
    }
}

pub const TOO_WIDE: &str = "has more cells than the header, as decimal commas would give";

/// The rows that could not be read.
#[derive(Default)]
pub struct BadRows {
    count: u64,
    first: Option<String>,
}

impl BadRows {
    pub fn add(&mut self, line: &str, cause: &str) {
        self.count += 1;
        self.first.get_or_insert_with(|| format!("{:?} {cause}", line.chars().take(160).collect::<String>()));
    }

    /// How many there are, and the first of them with the cause.
    pub fn get(&self) -> Option<(u64, &str)> {
        Some((self.count, self.first.as_deref()?))
    }
}
