//! Tests of the real binary.

mod support;

mod containers;
mod frame_logs;
mod hardware;
mod incidents;
mod layers;
mod manual;
mod monitoring;
mod presentmon;
mod probe;
mod programs;
mod reference;
mod release;
mod report_page;
mod ti;
mod top;
mod web;
