//! Writes a simulated run at 60 frames a second, and times `accel-exporter explain` on it, with a page and with a trace and CSV.
//!
//! `cargo build --release && cargo run --release --example explain_speed`

use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use accel_exporter::simulation::Scenario;
use anyhow::{Context, ensure};
use clap::Parser;

#[derive(Parser)]
struct Flags {
    #[arg(long, default_value_t = 1)]
    hours: u64,
}

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let recording = folder.path().join("hour.rec");
    let mut file = BufWriter::new(std::fs::File::create(&recording)?);
    Scenario::hours_at_60_fps(Flags::parse().hours).record(&mut file)?;
    file.flush()?;
    let exporter = std::env::current_exe()?.with_file_name("../accel-exporter");
    println!("The recording has {:.1} MB.", recording.metadata()?.len() as f64 / 1e6);
    for outputs in [&["--html=page"][..], &["--trace=trace", "--csv=csv"]].repeat(3) {
        let mut command = Command::new("time");
        command.args(["-f", "%U s user, %S s system, %M kB at peak"]).arg(&exporter).arg("explain").arg(&recording);
        let started = Instant::now();
        let output = command.args(outputs).current_dir(&folder).output().context("GNU time is needed")?;
        let (report, usage) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(output.status.success(), "{usage}");
        let frames = report.lines().find(|line| line.contains(" frames in ")).and_then(|line| line.split(':').next());
        println!(
            "{}, {outputs:?}: {:.2} s, {}",
            frames.context("no frames")?,
            started.elapsed().as_secs_f64(),
            usage.trim()
        );
    }
    Ok(())
}
