//! The flags that say which hardware is sampled, and how often.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::hardware::{DRIVERS, Driver, HardwareSettings};
use crate::owner::Owners;

const DISABLE_DEFAULTS: &str = "collector.disable-defaults";

#[derive(clap::Args, Clone, Debug)]
pub struct HardwareFlags {
    /// Where sysfs is mounted [default: /sys]
    #[arg(long = "path.sysfs", value_name = "FOLDER", value_parser = folder, help_heading = "Hardware")]
    sysfs: Option<PathBuf>,

    /// Where procfs is mounted [default: /proc]
    #[arg(long = "path.procfs", value_name = "FOLDER", value_parser = folder, help_heading = "Hardware")]
    procfs: Option<PathBuf>,

    /// Where pods' names are found, in the names of their logs [default: /var/log/containers]
    #[arg(long = "path.container-logs", value_name = "FOLDER", value_parser = folder, help_heading = "Programs")]
    container_logs: Option<PathBuf>,

    /// Time between samples, from 1ms to 5s
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = interval, help_heading = "Hardware")]
    sample_interval: Duration,

    /// Also read load files that are cleared for other tools when read, where a device has no other
    #[arg(long, help_heading = "Hardware")]
    allow_clearing_reads: bool,

    /// Android's dumpsys program [default: the one on the PATH]
    #[arg(long = "path.dumpsys", value_name = "PROGRAM", help_heading = "Hardware")]
    dumpsys: Option<PathBuf>,

    #[command(flatten)]
    collectors: Collectors,

    #[command(flatten)]
    ti: super::ti_flags::TiFlags,
}

impl HardwareFlags {
    pub fn feed(&self) -> Option<&std::path::Path> {
        self.ti.feed.as_deref()
    }

    pub fn settings(&self) -> HardwareSettings {
        let defaults = HardwareSettings::default();
        HardwareSettings {
            sysfs: self.sysfs.clone().unwrap_or(defaults.sysfs),
            procfs: self.procfs.clone().unwrap_or(defaults.procfs),
            idle_interval: defaults.idle_interval,
            a_program_runs: defaults.a_program_runs,
            owners: self.container_logs.clone().map_or(defaults.owners, |logs| Owners::new(logs).into()),
            interval: self.sample_interval,
            clearing_reads: self.allow_clearing_reads,
            dumpsys: self.dumpsys.clone(),
            collectors: self.collectors.0.clone(),
            nvml_release: defaults.nvml_release,
            ti: self.ti.settings(),
        }
    }
}

fn folder(text: &str) -> Result<PathBuf, String> {
    match std::fs::metadata(text) {
        Ok(metadata) if !metadata.is_dir() => Err("not a folder".into()),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err("no such folder".into()),
        _ => Ok(text.into()),
    }
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(5);
    allowed.contains(&interval).then_some(interval).ok_or_else(|| "must be from 1ms to 5s".into())
}

/// Whether each driver is on. Their flags come from the registry, so they cannot be derived.
#[derive(Clone, Debug)]
struct Collectors(BTreeMap<&'static str, bool>);

fn switches(driver: &Driver) -> [String; 2] {
    [format!("collector.{}", driver.name), format!("no-collector.{}", driver.name)]
}

impl clap::Args for Collectors {
    fn augment_args(command: Command) -> Command {
        let switch = |name: &str| {
            let heading = "Collectors (--no-collector.NAME turns one off)";
            Arg::new(name.to_owned()).long(name.to_owned()).action(ArgAction::SetTrue).help_heading(heading)
        };
        let command = command.arg(switch(DISABLE_DEFAULTS).help("Run only the collectors that are named"));
        DRIVERS.iter().fold(command, |command, driver| {
            let [on, off] = switches(driver);
            command.arg(switch(&on).help(driver.about).overrides_with(&off)).arg(switch(&off).hide(true))
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Collectors {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_on = |driver: &Driver| {
            let [on, off] = switches(driver).map(|name| matches.get_flag(&name));
            let has_input = driver.name == "ti_feed" && super::ti_flags::names_a_feed(matches);
            on || (!off && (has_input || !matches.get_flag(DISABLE_DEFAULTS)))
        };
        Ok(Self(DRIVERS.iter().map(|driver| (driver.name, is_on(driver))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|collectors| *self = collectors)
    }
}
