//! What an HTTP client may take. docs/limits.md lists these.

use std::time::Duration;

pub const CONNECTIONS: usize = 128;
/// The request line and all headers.
pub const HEADER_BYTES: usize = 16 * 1024;
/// For the TLS handshake and the request.
pub const REQUEST_TIME: Duration = Duration::from_secs(10);
pub const RESPONSE_TIME: Duration = Duration::from_secs(30);
/// Longer than Prometheus keeps an idle connection, so that it is the one to close it.
pub const IDLE_TIME: Duration = Duration::from_secs(6 * 60);
/// Responses held in memory for clients that are slow to read them.
pub const UNREAD_RESPONSES: usize = 16;
/// Running and waiting.
pub const PASSWORD_CHECKS: usize = 16;
/// Being made and waiting.
pub const REPORTS: usize = 4;
/// The web configuration, and each file that it names.
pub const CONFIG_BYTES: u64 = 1024 * 1024;
