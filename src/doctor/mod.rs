//! What was found on this machine, what is missing and why, and what would fix it.

pub mod capture;
mod collectors;
pub mod containers;
pub mod cuda;
pub mod opencl;
pub mod probe_socket;
pub mod vulkan;

use std::fmt;

pub use collectors::collectors;

use crate::hardware::Advice;
use crate::report::text::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Found,
    Absent,
    Refused,
    Failed,
    Off,
}

#[derive(Debug)]
pub struct Diagnosis {
    pub name: &'static str,
    pub status: Status,
    /// What was found, or the reason why nothing was.
    pub details: Vec<String>,
    pub advice: Vec<Advice>,
}

impl Diagnosis {
    /// For a bug report: the folder that a library lies in can name the user.
    pub fn without_paths(&self) -> Self {
        let hidden = |detail: &String| match (detail.split_once(" /"), detail.rsplit_once('/')) {
            (Some((what @ ("loader" | "driver"), _)), Some((_, file))) => format!("{what} …/{file}"),
            _ => detail.clone(),
        };
        Self { details: self.details.iter().map(hidden).collect(), advice: self.advice.clone(), ..*self }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut head = format!("{:<14}{}", self.name, format!("{:?}", self.status).to_lowercase());
        let advice = self.advice.iter().flat_map(|advice| [advice.problem.clone(), format!("  fix: {}", advice.fix)]);
        for line in self.details.iter().cloned().chain(advice) {
            writeln!(out, "{:<23}{}", std::mem::take(&mut head), printable(&line))?;
        }
        if head.is_empty() { Ok(()) } else { writeln!(out, "{head}") }
    }
}
