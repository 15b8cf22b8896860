//! A comparison for a terminal.

use super::{sentences, tables};
use crate::explain::compare::RunComparison;
use crate::report::text::{MOST_KERNELS, paragraph, shortened, table};

pub fn render(comparison: &RunComparison) -> String {
    let mut out = String::new();
    paragraph(&mut out, "", &sentences::verdict(comparison));
    sentences::findings(comparison).iter().for_each(|finding| paragraph(&mut out, "", finding));
    for (index, difference) in comparison.hardware.iter().enumerate() {
        out += if index == 0 { "The hardware differed:\n" } else { "" };
        paragraph(&mut out, "  ", &sentences::hardware(difference));
    }
    let mut rows = Vec::new();
    for each in tables::of(comparison) {
        rows.extend([Default::default(), each.columns().map(|column| sentences::reworded(comparison, &column))]);
        rows.extend(each.rows.iter().take(MOST_KERNELS).map(|row| row.cells().map(|cell| shortened(&cell))));
    }
    table(&mut out, &rows);
    if let hidden @ 1.. = comparison.kernels.len().saturating_sub(MOST_KERNELS) {
        paragraph(&mut out, "", &format!("{hidden} kernels that changed less are not shown; --json has them all."));
    }
    for (index, caveat) in sentences::caveats(comparison).iter().enumerate() {
        out += if index == 0 { "\n" } else { "" };
        paragraph(&mut out, "", caveat);
    }
    sentences::reworded(comparison, &out)
}
