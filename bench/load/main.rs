//! Many programs and scrapers against one exporter, on loopback. Fails if a target in docs/limits.md is missed.
//!
//! `cargo build --release --bins --example load && target/release/examples/load`

mod exporter;
mod program;
mod scraper;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use exporter::{Exporter, sum};

const SCRAPERS: usize = 10;
const SCRAPE_P99: Duration = Duration::from_millis(100);
const PEAK_MEGABYTES: f64 = 200.0;

#[derive(Parser)]
struct Flags {
    /// [default: all]
    scenarios: Vec<Scenario>,
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    #[arg(long, default_value = "target/release/accel-exporter")]
    exporter: PathBuf,
    /// Be one of the programs: APP RATE ADDRESS
    #[arg(long, hide = true, num_args = 3)]
    program: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scenario {
    /// 100 programs that each time 1,000 commands a second
    Base,
    /// Each program times ten times as many
    Rate,
    /// Ten times as many programs
    Programs,
}

fn main() -> Result<ExitCode> {
    let flags = Flags::parse();
    if let [app, rate, address] = &flags.program[..] {
        // They stand for programs that have cores of their own, so they must not take the exporter's.
        rustix::process::setpriority_process(None, 19)?;
        println!("{}", program::run(app, rate.parse()?, address, Duration::from_secs(flags.seconds)));
        return Ok(ExitCode::SUCCESS);
    }
    println!(
        "| Programs | Timed a second, each | Seconds | Timings made | Received | Counted as lost | Connections refused | Series \
         | Scrape p50 | Scrape p99 | Exporter CPU | Peak memory |\n|{}",
        "---|".repeat(12)
    );
    let mut misses = Vec::new();
    for &scenario in if flags.scenarios.is_empty() { Scenario::value_variants() } else { &flags.scenarios } {
        misses.extend(measure(scenario, &flags)?);
    }
    misses.iter().for_each(|miss| println!("MISSED: {miss}"));
    Ok(if misses.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints one row, and gives the targets that were missed.
fn measure(scenario: Scenario, flags: &Flags) -> Result<Vec<String>> {
    let (programs, rate) = match scenario {
        Scenario::Base => (100, 1_000),
        Scenario::Rate => (100, 10_000),
        Scenario::Programs => (1_000, 1_000),
    };
    let exporter = Exporter::start(&flags.exporter)?;
    let started = Instant::now();
    let (mut results, writer) = std::io::pipe()?;
    let start_program = |index| {
        Command::new(std::env::current_exe()?)
            .args(["--program", &format!("app-{index}"), &rate.to_string(), &exporter.probe_address])
            .arg(format!("--seconds={}", flags.seconds))
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .spawn()
    };
    let children = (0..programs).map(start_program).collect::<Result<Vec<_>, _>>()?;
    drop(writer);
    let latencies = scraper::run(&exporter.url, SCRAPERS, flags.seconds);
    let made = std::io::read_to_string(&mut results)?.lines().map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    for mut child in children {
        ensure!(child.wait()?.success(), "a program failed");
    }
    let (latencies, elapsed) = (latencies?, started.elapsed().as_secs_f64());

    let scrape = exporter.scrape_once_idle()?;
    let received = sum(&scrape, "accel_kernel_timed_total")? + sum(&scrape, "accel_transfer_duration_seconds_count")?;
    let lost = sum(&scrape, "accel_probe_lost_records_total")?;
    let refused = sum(&scrape, "accel_limit_refusals_total{limit=\"probe_connections\"}")?;
    let series = scrape.lines().filter(|line| !line.starts_with('#')).count();
    let cores = sum(&scrape, "process_cpu_seconds_total")? / elapsed;
    let megabytes = exporter.peak_bytes()? as f64 / 1e6;
    let quantile = |share: f64| latencies.get((latencies.len() as f64 * share) as usize).copied().context("no scrape");
    let (p50, p99) = (quantile(0.5)?, quantile(0.99)?);
    println!(
        "| {programs} | {rate} | {elapsed:.0} | {made} | {received} | {lost} | {refused} | {series} | {p50:.1?} | {p99:.1?} \
         | {cores:.2} cores | {megabytes:.0} MB |"
    );

    let base = scenario == Scenario::Base;
    let targets = [
        (!base || received == made, "no record is lost"),
        (!base || elapsed < flags.seconds as f64 * 1.05 + 1.0, "the programs keep to their rate"),
        (!base || p99 < SCRAPE_P99, "scrape p99 is under 100 ms"),
        // A program that is never let in cannot say what it lost; its refusals are what is counted.
        (received + lost == made || (refused > 0.0 && received + lost < made), "every loss is counted"),
        (megabytes < PEAK_MEGABYTES, "memory stays under 200 MB"),
    ];
    Ok(targets.iter().filter(|(met, _)| !met).map(|(_, target)| format!("{programs} x {rate}: {target}")).collect())
}
