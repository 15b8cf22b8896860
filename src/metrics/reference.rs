//! Writes docs/metrics.md from the declarations.

use super::sections;

const INTRODUCTION: &str = "\
# Metrics

Generated from the declarations in `src/metrics/`; `UPDATE_GOLDEN=1 cargo test reference_page` rewrites it.

- Hardware is read in the background, every 100 ms by default. A scrape returns the latest readings and touches no hardware.
- A reading that failed, is a sentinel or is stale is left out, never shown as zero.
- Counters carry what happened between scrapes, so prefer their `rate()` to the gauges.
- Histograms are classic and native at once. When launches are sampled, each timed one is weighted by the number that it stands for.
- One physical device has one `device` value, however it was seen: its PCI address where it has one.
- With `--workload-labels`, every series that has `app` gains `namespace`, `pod`, `container` and `hpc_job`, [where they are known](containers.md#whose-program-it-is).
";

pub fn reference_page() -> String {
    let mut page = String::from(INTRODUCTION);
    for section in sections() {
        page += &format!("\n## {}\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n", section.title);
        for family in section.families {
            let kind = family.kind.as_str();
            let labels: Vec<_> = family.labels.iter().map(|label| format!("`{label}`")).collect();
            page += &format!("| `{}` | {kind} | {} | {} |\n", family.name, labels.join(", "), family.help);
        }
    }
    page
}
