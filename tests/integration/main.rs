//! Tests of the real binary.

mod support;

mod hardware;
mod manual;
mod programs;
mod reference;
mod web;
