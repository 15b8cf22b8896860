//! Every metric, declared once, and the scrape that writes them.

pub mod demo;
mod encoding;
mod family;
pub mod hardware;
pub mod limits;
pub mod listening;
pub mod process;
mod reference;
pub mod workload;

pub use encoding::{Format, encode};
pub use family::{Family, Section};
pub use reference::reference_page;

/// All families, in the order of the reference page.
pub fn sections() -> Vec<Section> {
    let mut sections = Vec::new();
    sections.extend(hardware::sections());
    sections.extend([workload::section(), listening::section(), limits::section(), demo::section()]);
    sections.extend([process::section()]);
    sections
}
