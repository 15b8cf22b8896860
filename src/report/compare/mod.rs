//! A comparison of two runs, in each output format.

pub mod html;
pub mod json;
mod sentences;
mod tables;
pub mod text;
