//! Sampling, on fixture hosts.

mod golden;
