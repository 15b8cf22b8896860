//! Tests of the real binary.

mod support;

mod manual;
mod reference;
mod web;
