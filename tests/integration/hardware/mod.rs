//! Sampling, on fixture hosts.

mod android;
mod captures;
mod fdinfo;
mod golden;
mod no_harm;
mod parsers;
