//! The HTTP server, through the real binary.

mod client;
mod routes;
