//! Scrapers that ask as Prometheus does, each once a second at an offset of its own.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

const FORMATS: [&str; 2] = [
    "application/openmetrics-text;version=1.0.0",
    "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited",
];

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(30))).build().into()
}

/// Every scrape's latency, shortest first.
pub fn run(url: &str, scrapers: usize, seconds: u64) -> Result<Vec<Duration>> {
    let start = Instant::now();
    let mut latencies = Vec::new();
    std::thread::scope(|scope| {
        let spawn = |index: usize| {
            let first = start + Duration::from_secs(1).mul_f64(index as f64 / scrapers as f64);
            scope.spawn(move || scrape_each_second(url, FORMATS[index % FORMATS.len()], first, seconds))
        };
        for thread in (0..scrapers).map(spawn).collect::<Vec<_>>() {
            latencies.extend(thread.join().map_err(|_| anyhow!("a scraper panicked"))??);
        }
        anyhow::Ok(())
    })?;
    latencies.sort();
    Ok(latencies)
}

fn scrape_each_second(url: &str, format: &str, first: Instant, seconds: u64) -> Result<Vec<Duration>> {
    let agent = agent();
    let scrape = |second| {
        // Timed from when it was due, so that one slow scrape also counts against those that it delays.
        let due = first + Duration::from_secs(second);
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let mut response = agent.get(url).header("Accept", format).header("Accept-Encoding", "gzip").call()?;
        std::io::copy(&mut response.body_mut().as_reader(), &mut std::io::sink())?;
        Ok(due.elapsed())
    };
    (0..seconds).map(scrape).collect()
}
