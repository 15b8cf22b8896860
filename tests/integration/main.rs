//! Tests of the real binary.

mod support;

mod hardware;
mod manual;
mod reference;
mod web;
