//! The CSV of PresentMon, and those of FrameView, CapFrameX and OCAT, which share its columns.

mod parser;
mod replay;
mod throttles;

pub use self::parser::PresentMonLog;
