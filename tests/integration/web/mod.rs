//! The HTTP server, through the real binary.

mod client;
mod config;
mod failures;
mod limits;
mod passwords;
mod report;
mod routes;
mod site;
mod tls;
