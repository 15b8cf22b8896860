//! The probe inside C programs (tests/probe), on PoCL and on a scripted driver.

mod budget;
mod canary;
mod coverage;
mod cuda;
mod delivery;
mod hazards;
pub mod lab;
mod layers;
mod phases;
mod reach;
mod real_programs;
mod receiver;
mod transparency;
mod unpacking;
pub mod vulkan;
