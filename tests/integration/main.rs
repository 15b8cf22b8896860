//! Tests of the real binary.

mod support;

mod reference;
mod web;
