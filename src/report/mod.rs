//! Puts a report into words, and into each output format.

mod activity;
mod advice;
mod busy_times;
pub mod compare;
pub mod csv;
mod evidence;
pub mod html;
pub mod json;
pub mod sentences;
pub mod severity;
mod steps;
pub mod text;
pub mod trace;
pub mod verdict;
pub mod words;

use advice::advice;
