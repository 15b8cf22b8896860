//! `doctor`: what was found, what is missing and why, and what would fix it.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use accel_protocol::Address;
use anyhow::Context;

use super::hardware_flags::HardwareFlags;
use super::output_files::{self, is_standard_output};
use crate::doctor::{self, Diagnosis, capture, containers, cuda, opencl, probe_socket, vulkan};
use crate::hardware::inspection::inspect;

const OPENCL_PATIENCE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct DoctorFlags {
    /// Also save the files that the exporter reads, without serial numbers or process names, for a bug report
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,

    /// The socket whose holder to name [default: @accel-exporter]
    #[arg(long, value_name = "ADDRESS", env = accel_protocol::env::ADDRESS)]
    exporter_address: Option<Address>,

    /// What the child process is started with
    #[arg(long, hide = true)]
    list_opencl: bool,

    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn main(flags: &DoctorFlags) -> anyhow::Result<ExitCode> {
    if flags.list_opencl {
        opencl::list(std::io::stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let inspection = inspect(flags.hardware.settings())?;
    // Afterwards, since starting an OpenCL driver wakes its device.
    let mut child = Command::new(std::env::current_exe().context("cannot find this program")?);
    child.args(["doctor", "--list-opencl"]);
    let mut findings = vec![opencl::examine(child, OPENCL_PATIENCE), cuda::examine(), vulkan::examine()];
    findings.extend(doctor::collectors(&inspection));
    findings.extend(containers::examine(&inspection.settings));

    let mut report: String = findings.iter().map(Diagnosis::to_string).collect();
    // The socket's holder can name the user.
    let shareable = findings.iter().map(|finding| finding.without_paths().to_string()).collect::<String>();
    report += &probe_socket::examine(&flags.exporter_address.clone().unwrap_or_default()).to_string();
    let saved =
        output_files::write(&flags.capture, |file| file.write_all(capture::text(&inspection, &shareable).as_bytes()));
    match &flags.capture {
        Some(path) if is_standard_output(path) => return saved.map(|()| ExitCode::SUCCESS),
        Some(path) if saved.is_ok() => {
            report += &format!("\nSaved {path:?}. It is plain text, so you can read it before you send it.\n");
        }
        _ => {}
    }
    saved.and(output_files::print(&report)).map(|()| ExitCode::SUCCESS)
}
