//! The program builds programs, modules or pipelines in its frames.

use crate::explain::attribute::suspect::{CPU, Suspect};
use crate::explain::{Cause, Evidence, Shift};

pub fn find(seconds: Shift) -> Option<Suspect> {
    (seconds.rise() > 0.0).then(|| Suspect::new(Cause::Compilation, CPU, Evidence::Compiling { seconds }))
}
