//! The limits on outside input, and how often each has refused something.

use std::sync::atomic::{AtomicU64, Ordering};

pub const MOST_PROBE_CONNECTIONS: usize = 1024;

macro_rules! limits {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Limit { $($variant),* }

        impl Limit {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

limits! {
    HttpConnections "http_connections",
    HttpHeaderSize "http_header_size",
    HttpSlowClient "http_slow_client",
    HttpRate "http_rate",
    HttpPasswordChecks "http_password_checks",
    HttpReports "http_reports",
    ProbeConnections "probe_connections",
    ProbeProtocol "probe_protocol",
    ProbeRate "probe_rate",
    ProbeOperations "probe_operations",
    Apps "apps",
    AppSeries "app_series",
    TotalSeries "total_series",
    TiFeedSeries "ti_feed_series",
    FrameLogs "frame_logs",
    IncidentBuffer "incident_buffer",
    IncidentStorage "incident_storage",
}

static REFUSALS: [AtomicU64; Limit::ALL.len()] = [const { AtomicU64::new(0) }; Limit::ALL.len()];

impl Limit {
    pub fn refuse(self, count: u64) {
        REFUSALS[self as usize].fetch_add(count, Ordering::Relaxed);
    }

    pub fn refusals(self) -> u64 {
        REFUSALS[self as usize].load(Ordering::Relaxed)
    }
}
