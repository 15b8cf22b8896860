//! The HTTP server, through the real binary.

mod client;
mod config;
mod limits;
mod passwords;
mod report;
mod routes;
mod site;
mod tls;
