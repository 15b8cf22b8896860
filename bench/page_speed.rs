//! Times the page of a simulated hour at 60 frames a second in Chromium.
//!
//! `cargo run --release --example page_speed`

#[allow(dead_code)]
#[path = "../tests/integration/support/browser.rs"]
mod browser;

use std::time::{Duration, Instant};

use accel_exporter::pipeline::Pipeline;
use accel_exporter::report::html;
use accel_exporter::simulation::Scenario;
use browser::Browser;
use serde_json::json;

const PATIENCE: Duration = Duration::from_secs(90);
const PAINTED: &str = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))";
/// From an hour to a few frames.
const HALVINGS: u32 = 16;

fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn main() -> anyhow::Result<()> {
    let mut recording = Vec::new();
    Scenario::hours_at_60_fps(1).record(&mut recording)?;
    let subject = Pipeline::replay(&recording[..], None)?;
    let page = html::render(&subject.explain(), &subject);
    let file = tempfile::Builder::new().suffix(".html").tempfile()?;
    std::fs::write(&file, &page)?;
    println!("The page has {:.1} MB.", page.len() as f64 / 1e6);
    for _ in 0..3 {
        let mut browser = Browser::desktop();
        browser.call("Performance.enable", json!({"timeDomain": "threadTicks"}));
        browser.open(&format!("file://{}", file.path().display()));
        let (opened, opening_cpu) =
            (browser.eval(PAINTED).as_f64().unwrap_or(f64::NAN), cpu_milliseconds(&mut browser));
        let zoom = format!(
            "(began => (document.getElementById('zoom-in').click(), {PAINTED}.then(now => now - began)))(performance.now())"
        );
        let zooms: f64 = (0..HALVINGS).filter_map(|_| browser.eval(&zoom).as_f64()).sum();
        let [zoom, zoom_cpu] =
            [zooms, cpu_milliseconds(&mut browser) - opening_cpu].map(|all| all / f64::from(HALVINGS));
        println!(
            "Opened in {opened:.0} ms ({opening_cpu:.0} of CPU); a zoom took {zoom:.0} ms ({zoom_cpu:.0} of CPU)."
        );
    }
    Ok(())
}

/// Of the page's thread so far, which other work on the machine changes little.
fn cpu_milliseconds(browser: &mut Browser) -> f64 {
    let answer = browser.call("Performance.getMetrics", json!({}));
    let tasks = answer["metrics"].as_array().into_iter().flatten().find(|metric| metric["name"] == "TaskDuration");
    tasks.and_then(|tasks| tasks["value"].as_f64()).unwrap_or(f64::NAN) * 1e3
}
