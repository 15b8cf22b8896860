//! Every metric, declared once, and the scrape that writes them.

mod family;

pub use family::{Family, Section, Shape};
