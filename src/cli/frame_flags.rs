//! The flags that name other tools' frame logs.

use std::path::PathBuf;

use crate::workload::frame_logs::{Backlog, FrameLogSettings};

const HEADING: &str = "Frames of programs without OpenCL, CUDA or Vulkan";

#[derive(clap::Args, Clone, Debug)]
pub struct FrameFlags {
    /// Follow a MangoHud log, or every new log in its output_folder. Repeat it for several
    #[arg(long = "frames.mangohud", value_name = "PATH", help_heading = HEADING)]
    mangohud: Vec<PathBuf>,

    /// Poll an Android app's frames with dumpsys gfxinfo. Repeat it for several
    #[arg(long = "frames.gfxinfo", value_name = "PACKAGE", value_parser = package, help_heading = HEADING)]
    gfxinfo: Vec<String>,
}

impl FrameFlags {
    pub fn settings(&self, backlog: Backlog) -> FrameLogSettings {
        FrameLogSettings {
            mangohud: self.mangohud.iter().cloned().collect(),
            gfxinfo: self.gfxinfo.iter().cloned().collect(),
            backlog,
        }
    }

    /// For a run that gave no frames, if it was to get them from a log.
    pub fn why_silent(&self) -> Option<String> {
        let mangohud = self.mangohud.first().map(|path| {
            let folder = if path.is_dir() { path.display().to_string() } else { "FOLDER".into() };
            format!(
                "MangoHud logged no frames to {}. Start the program through `mangohud`, with \
                 MANGOHUD_CONFIG=output_folder={folder},autostart_log=1,log_interval=0. Before 0.6.9 it writes only \
                 when logging stops: add log_duration=SECONDS.",
                path.display()
            )
        });
        mangohud.or(self.gfxinfo.first().map(|package| {
            format!("gfxinfo showed no new frames of {package}. It sees views, not what is drawn to a SurfaceView.")
        }))
    }
}

fn package(text: &str) -> Result<String, String> {
    let is_name = text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "._:".contains(character));
    is_name.then(|| text.to_owned()).ok_or_else(|| "must be a package name, such as com.example.camera".into())
}
