//! The exporter under load.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

pub struct Exporter {
    child: Child,
    pub url: String,
    pub probe_address: String,
}

impl Exporter {
    pub fn start(binary: &Path) -> Result<Self> {
        let probe_address = format!("@accel-load-{}", std::process::id());
        let mut child = Command::new(binary)
            .args(["--web.listen-address=127.0.0.1:0", "--probe.listen-address", &probe_address])
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}; build it first", binary.display()))?;
        let mut log = BufReader::new(child.stderr.take().context("no log")?).lines().map_while(Result::ok);
        let port = log.find_map(|line| Some(line.split_once("listening on 127.0.0.1:")?.1.to_owned()));
        std::thread::spawn(move || log.for_each(|line| eprintln!("{line}")));
        let url = format!("http://127.0.0.1:{}/metrics", port.context("the exporter did not start")?);
        Ok(Self { child, url, probe_address })
    }

    /// A scrape taken when all that the programs sent has been read.
    pub fn scrape_once_idle(&self) -> Result<String> {
        for _ in 0..60 {
            std::thread::sleep(Duration::from_millis(500));
            let mut response = super::scraper::agent().get(&self.url).call()?;
            let scrape = std::io::read_to_string(response.body_mut().as_reader())?;
            if sum(&scrape, "accel_probe_programs")? == 0.0 {
                return Ok(scrape);
            }
        }
        bail!("the exporter still counts programs that have ended")
    }

    pub fn peak_bytes(&self) -> Result<u64> {
        let status = procfs::process::Process::new(self.child.id().try_into()?)?.status()?;
        Ok(status.vmhwm.context("no VmHWM")? * 1024)
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Of the series whose lines start with `prefix`.
pub fn sum(scrape: &str, prefix: &str) -> Result<f64> {
    let values = scrape.lines().filter(|line| line.starts_with(prefix));
    let values = values.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
    values.reduce(|sum, value| sum + value).with_context(|| format!("the scrape has no {prefix}"))
}
