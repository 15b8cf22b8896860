//! The flags for TI Jacinto boards.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::units::PerSecond;
use crate::ti::capacity::{Goal, Model, Placement, gmacs_in_import_log};
use crate::ti::{FeedInput, Soc, TiCore, TiSettings};

const HEADING: &str = "TI Jacinto (TDA4x, AM6xA)";

/// What `explain` needs too.
#[derive(clap::Args, Clone, Debug)]
pub struct TiGoalFlags {
    /// The model's GMACs for each inference. It runs on c7x_1 unless a core or an OpenVX node is named, as in
    /// c7x_2=4.5. Repeat it for several models
    #[arg(long = "ti.model-gmacs", value_name = "[WHERE=]GMACS", value_parser = model, help_heading = HEADING)]
    models: Vec<Model>,

    /// Take the GMACs from the *_netLog.txt that TIDL wrote when it imported the model
    #[arg(long = "ti.model-log", value_name = "[WHERE=]FILE", value_parser = logged_model, help_heading = HEADING)]
    logged_models: Vec<Model>,

    /// The frame rate that you need
    #[arg(long = "ti.wanted-fps", value_name = "FPS", value_parser = positive, help_heading = HEADING)]
    wanted_fps: Option<f64>,

    /// The frame rate at which the application runs now, if it prints none
    #[arg(long = "ti.current-fps", value_name = "FPS", value_parser = positive, help_heading = HEADING)]
    current_fps: Option<f64>,

    /// The SoC or part that printed the text, such as TDA4AL [default: told from its cores]
    #[arg(long = "ti.soc", value_name = "NAME", value_parser = soc, help_heading = HEADING)]
    soc: Option<&'static Soc>,

    /// The peak of the whole SoC [default: that of its fastest part]
    #[arg(long = "ti.peak-tops", value_name = "TOPS", value_parser = positive, help_heading = HEADING)]
    peak_tops: Option<f64>,
}

#[derive(clap::Args, Clone, Debug)]
pub struct TiFlags {
    /// Read the text of TI's tools from a file, a FIFO, a serial device, or - for standard input
    #[arg(long = "ti.feed", value_name = "FILE", conflicts_with = "feed_command", help_heading = HEADING)]
    pub feed: Option<PathBuf>,

    /// Read it from a shell command, such as ssh, which is started again whenever it ends or hangs
    #[arg(long = "ti.feed-command", value_name = "COMMAND", help_heading = HEADING)]
    feed_command: Option<String>,

    /// The speed of a serial feed
    #[arg(long = "ti.feed-baud", value_name = "BAUD", default_value_t = 115_200, help_heading = HEADING)]
    #[arg(value_parser = clap::value_parser!(u32).range(300..=4_000_000))]
    feed_baud: u32,

    /// How long a value from the feed holds
    #[arg(long = "ti.feed-timeout", value_name = "DURATION", default_value = "10s", help_heading = HEADING)]
    #[arg(value_parser = timeout)]
    feed_timeout: Duration,

    /// Leave the cores' load windows alone, for when one of TI's own tools restarts them
    #[arg(long = "ti.no-reset", help_heading = HEADING)]
    no_reset: bool,

    /// Where the rpmsg devices are
    #[arg(long = "ti.dev-path", value_name = "FOLDER", default_value = "/dev", help_heading = HEADING)]
    devfs: PathBuf,

    #[command(flatten)]
    goal: TiGoalFlags,
}

impl TiGoalFlags {
    pub fn goal(&self) -> Goal {
        Goal {
            soc: self.soc,
            models: [&self.models[..], &self.logged_models].concat(),
            wanted_rate: self.wanted_fps.map(PerSecond),
            current_rate: self.current_fps.map(PerSecond),
            peak_tops: self.peak_tops,
        }
    }
}

impl TiFlags {
    pub fn settings(&self) -> TiSettings {
        let path = |path: &PathBuf| match path.to_str() {
            Some("-") => FeedInput::Stdin,
            _ => FeedInput::Path { path: path.clone(), baud: self.feed_baud },
        };
        TiSettings {
            devfs: self.devfs.clone(),
            reset: !self.no_reset,
            feed: self.feed.as_ref().map(path).or_else(|| self.feed_command.clone().map(FeedInput::Command)),
            feed_timeout: self.feed_timeout,
            goal: self.goal.goal(),
        }
    }
}

/// Naming a feed is asking for its collector.
pub fn names_a_feed(matches: &clap::ArgMatches) -> bool {
    matches.contains_id("feed") || matches.contains_id("feed_command")
}

fn positive(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (1e-6..=1e6).contains(number));
    number.ok_or_else(|| "must be a number above 0 and at most 1000000, with a dot for decimals".into())
}

fn timeout(text: &str) -> Result<Duration, String> {
    let timeout = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_millis(500)..=Duration::from_secs(86_400);
    allowed.contains(&timeout).then_some(timeout).ok_or_else(|| "must be from 500ms to 24h".into())
}

fn soc(text: &str) -> Result<&'static Soc, String> {
    let names = || Soc::ALL.map(|soc| soc.name).join(", ");
    Soc::from_name(text).ok_or_else(|| format!("must be one of {}, or a part such as TDA4AL", names()))
}

fn placed(text: &str) -> (Placement, &str) {
    match text.split_once('=').filter(|(place, _)| !place.contains('/')) {
        Some((place, rest)) => {
            (TiCore::from_name(place).map_or_else(|| Placement::Node(place.into()), Placement::Core), rest)
        }
        None => (Placement::Core(TiCore::FIRST_C7X), text),
    }
}

fn model(text: &str) -> Result<Model, String> {
    let (place, gmacs) = placed(text);
    Ok(Model { place, gmacs: positive(gmacs)? })
}

fn logged_model(text: &str) -> Result<Model, String> {
    let (place, path) = placed(text);
    let mut gmacs = 0.0;
    let add = |line: &str| gmacs += gmacs_in_import_log(line).unwrap_or_default();
    File::open(path).and_then(|file| crate::text::each_line(file, add)).map_err(|error| error.to_string())?;
    let model = (gmacs > 0.0).then_some(Model { place, gmacs });
    model.ok_or_else(|| "it has no `Total Giga Macs` above 0: give TIDL's *_netLog.txt, or use --ti.model-gmacs".into())
}
