//! How often the explanation of a simulated run names what was planted in it.
//!
//! `cargo run --release --example explain_accuracy`

use accel_exporter::report::text;
use accel_exporter::simulation::{Fault, Scenario, score};
use clap::Parser;

#[derive(Parser)]
struct Flags {
    /// Runs for each row; the steady row has ten times as many
    #[arg(long, default_value_t = 200)]
    runs: u64,
    /// The tests, which the analysis was tuned on, use seeds below this default
    #[arg(long, default_value_t = 1_000_000)]
    first_seed: u64,
    /// Print the report of each run that was explained wrongly
    #[arg(long)]
    misses: bool,
}

fn main() {
    let Flags { runs, first_seed, misses } = Flags::parse();
    let show = |fault: Fault, seeds: &[u64]| {
        for scenario in seeds.iter().filter(|_| misses).map(|&seed| Scenario::random(fault, seed)) {
            let (seed, onset, frames, cause) =
                (scenario.seed, scenario.onset, scenario.frames, scenario.largest_cause());
            eprintln!(
                "{fault:?}, seed {seed}: {cause:?} from frame {onset} of {frames}\n{}",
                text::render(&scenario.subject().explain())
            );
        }
    };
    println!("| Planted | Shape | Largest cause right | Shape right | Onset within 5 frames |\n|---|---|---|---|---|");
    for fault in Fault::all() {
        let score = score(fault, first_seed..first_seed + runs);
        let name = if let Fault::One(cause, _) = fault {
            format!("`{}`", cause.name())
        } else {
            "`cap`, `migration` and `governor`".into()
        };
        let [cause, shape, onset] =
            [score.right_cause, score.right_shape, score.right_onset].map(|count| 100.0 * count as f64 / runs as f64);
        println!(
            "| {name} | {} | {cause:.1} % | {shape:.1} % | {onset:.1} % |",
            format!("{:?}", fault.shape()).to_lowercase()
        );
        show(fault, &score.misses);
    }
    let steady = score(Fault::Nothing, first_seed..first_seed + 10 * runs);
    println!("\nOf {} steady runs, {} reported a slowdown.", steady.runs, steady.reported);
    show(Fault::Nothing, &steady.misses);
}
