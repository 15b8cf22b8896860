//! The command line.

mod canary;
mod compare;
mod demo;
mod doctor;
mod env;
mod env_containers;
mod exec;
mod explain;
mod explain_app;
mod explain_logs;
mod frame_flags;
mod frame_range;
mod hardware_flags;
mod incident_flags;
mod input_file;
mod manual;
mod output_files;
mod outputs;
mod probe_flags;
mod receiver_flags;
mod run;
mod serve;
mod ti_flags;
mod top;
mod trace_file;
mod unpack;

use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};
use tracing::level_filters::LevelFilter;

/// Exports accelerator load, clocks, thermal state and OpenCL, CUDA and Vulkan kernel latency to Prometheus, and says why frames got slower.
#[derive(Parser)]
#[command(name = "accel-exporter", version, args_conflicts_with_subcommands = true)]
struct Cli {
    /// Only log messages of this severity or above: debug, info, warn or error [default: info when serving, else warn]
    #[arg(long = "log.level", value_name = "LEVEL", global = true, display_order = 900)]
    log_level: Option<LevelFilter>,

    #[command(flatten)]
    serve: serve::ServeFlags,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a program under the probe, and say why its frames got slower
    Run(Box<run::RunFlags>),
    /// Give the same report from a recording or a log
    Explain(explain::ExplainFlags),
    /// Say what changed from one run to another, and fail on a regression
    Compare(compare::CompareFlags),
    /// Watch devices, clocks, temperatures, throttles and programs in the terminal; piped, print one snapshot
    Top(Box<top::TopFlags>),
    /// Print the NAME=value lines that make a program report to the running exporter
    Env(env::EnvFlags),
    /// Become a program that reports to the running exporter; for a container's command
    Exec(exec::ExecFlags),
    /// Put the probe, and a copy of this program, in the folder that containers mount
    Unpack(unpack::UnpackFlags),
    /// List what was found on this machine, what is missing and why, and what would fix it
    Doctor(doctor::DoctorFlags),
    /// Serve a simulated phone that fills every dashboard
    Demo(demo::DemoFlags),
    /// Print a completion script for a shell
    Completions(manual::CompletionsFlags),
    /// The process that --collector.canary starts
    #[command(hide = true)]
    Canary(canary::ChildFlags),
    /// Write the manual pages
    #[command(hide = true)]
    Manual(manual::ManualFlags),
}

/// The whole command line, for the manual page and completions.
pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => error.exit(),
        Err(error) => {
            let hint = match error.kind() {
                ErrorKind::InvalidSubcommand => {
                    "`run -- PROGRAM` times a program, and without a command it serves metrics; "
                }
                ErrorKind::ArgumentConflict if error.get(ContextKind::InvalidSubcommand).is_some() => {
                    "a command's flags go after it; "
                }
                _ => "",
            };
            eprintln!("accel-exporter: {} ({hint}see --help)", one_line(&error));
            return ExitCode::from(2);
        }
    };
    let quiet = match cli.command {
        None | Some(Command::Demo(_)) => LevelFilter::INFO,
        // A line would land in the middle of its screen.
        Some(Command::Top(_)) => LevelFilter::OFF,
        _ => LevelFilter::WARN,
    };
    tracing_subscriber::fmt()
        .with_max_level(cli.log_level.unwrap_or(quiet))
        .with_target(false)
        // It would report a closed standard error there, and that panics.
        .log_internal_errors(false)
        .with_writer(std::io::stderr)
        .init();
    dispatch(cli).unwrap_or_else(|error| {
        eprintln!("accel-exporter: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command {
        None => serve::main(cli.serve),
        Some(Command::Run(flags)) => run::main(*flags),
        Some(Command::Explain(flags)) => explain::main(&flags),
        Some(Command::Compare(flags)) => Ok(compare::main(&flags)),
        Some(Command::Top(flags)) => top::main(*flags),
        Some(Command::Env(flags)) => env::main(flags),
        Some(Command::Exec(flags)) => exec::main(&flags),
        Some(Command::Unpack(flags)) => unpack::main(flags),
        Some(Command::Doctor(flags)) => doctor::main(&flags),
        Some(Command::Demo(flags)) => demo::main(&flags),
        Some(Command::Completions(flags)) => manual::completions(&flags, command()),
        Some(Command::Canary(flags)) => canary::child(&flags),
        Some(Command::Manual(flags)) => manual::manual(&flags, command()),
    }
}

/// The message and its tip, without clap's usage block.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let message: Vec<_> =
        lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more")).collect();
    message.join(" ").trim_start_matches("error: ").replace(" tip:", ";")
}
