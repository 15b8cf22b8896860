//! How often the explanation of a simulated run names what was planted in it.
//!
//! `cargo run --release --example explain_accuracy`

use accel_exporter::explain::Shape;
use accel_exporter::report::text;
use accel_exporter::simulation::{Fault, Rhythm, Scenario, Score, score};
use clap::Parser;

#[derive(Parser)]
struct Flags {
    /// Runs for each cause; a steady app has five times as many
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
    let show = |fault: Fault, rhythm: Rhythm, seeds: &[u64]| {
        for &seed in seeds.iter().filter(|_| misses) {
            let mut scenario = Scenario::random(fault, seed);
            scenario.rhythm = rhythm;
            let (onset, frames, cause) = (scenario.onset, scenario.frames, scenario.largest_cause());
            eprintln!(
                "{fault:?}, {rhythm:?}, seed {seed}: {cause:?} from frame {onset} of {frames}\n{}",
                text::render(&scenario.subject().explain())
            );
        }
    };
    println!("| App | Planted | Largest cause right | Shape right | Onset within 5 frames |\n|---|---|---|---|---|");
    let of_shape = |shape| Fault::all().into_iter().filter(|fault| fault.shape() == shape).collect::<Vec<_>>();
    let flat_out = [Shape::Step, Shape::Drift, Shape::Spikes]
        .map(|shape| (Rhythm::FlatOut, format!("{shape:?}"), of_shape(shape)));
    let others =
        Rhythm::ALL[1..].iter().map(|&rhythm| (rhythm, "Hardware step".into(), Fault::of_hardware().collect()));
    for (rhythm, name, faults) in flat_out.into_iter().chain(others) {
        let scores: Vec<_> = faults.iter().map(|&fault| score(fault, rhythm, first_seed..first_seed + runs)).collect();
        let all = runs * faults.len() as u64;
        let percent = |count: fn(&Score) -> u64| 100.0 * scores.iter().map(count).sum::<u64>() as f64 / all as f64;
        let [cause, shape, onset] =
            [|of: &Score| of.right_cause, |of: &Score| of.right_shape, |of: &Score| of.right_onset].map(percent);
        println!("| {rhythm:?} | {name}, {all} runs | {cause:.1} % | {shape:.1} % | {onset:.1} % |");
        faults.iter().zip(&scores).for_each(|(&fault, score)| show(fault, rhythm, &score.misses));
    }
    for rhythm in Rhythm::ALL {
        let steady = score(Fault::Nothing, rhythm, first_seed..first_seed + 5 * runs);
        println!("{rhythm:?}: of {} steady runs, {} reported a slowdown.", steady.runs, steady.reported);
        show(Fault::Nothing, rhythm, &steady.misses);
    }
}
