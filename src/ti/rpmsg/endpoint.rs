//! An endpoint of the kernel's RPMsg character driver.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

const CREATE_ENDPOINT: u32 = 0x4028_B501;
const DESTROY_ENDPOINT: u32 = 0xB502;
const ANY_ADDRESS: u32 = u32::MAX;

/// The kernel's `rpmsg_endpoint_info`.
#[repr(C)]
struct EndpointInfo {
    name: [u8; 32],
    source: u32,
    destination: u32,
}

/// One core's `rpmsg_ctrl` device.
pub struct Control {
    /// In sysfs.
    pub folder: PathBuf,
    pub devfs: PathBuf,
}

impl Control {
    fn open_device_of(&self, folder: &Path) -> anyhow::Result<File> {
        let path = self.devfs.join(folder.file_name().unwrap_or_default());
        let file = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path);
        file.with_context(|| format!("cannot open {}", path.display()))
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let mut folders = fs::read_dir(&self.folder).ok()?.flatten().map(|entry| entry.path());
        folders.find(|folder| fs::read_to_string(folder.join("name")).is_ok_and(|own| own.trim() == name))
    }

    fn create(&self, name: &str, port: u32) -> anyhow::Result<PathBuf> {
        let mut info = EndpointInfo { name: [0; 32], source: ANY_ADDRESS, destination: port };
        info.name[..name.len()].copy_from_slice(name.as_bytes());
        let control = self.open_device_of(&self.folder)?;
        // SAFETY: the descriptor is open, and the kernel only reads the 40 bytes of `info`, which outlives the call.
        if unsafe { libc::ioctl(control.as_raw_fd(), CREATE_ENDPOINT as _, &raw const info) } != 0 {
            return Err(io::Error::last_os_error()).context("cannot create an RPMsg endpoint");
        }
        self.find(name).context("the new RPMsg endpoint is not in sysfs")
    }
}

/// One write is one message, and so is one read. Neither blocks.
pub struct Endpoint(pub File);

impl Endpoint {
    /// An endpoint outlives a process that is killed, so its name is fixed and a leftover is used again.
    pub fn open(control: &Control, port: u32) -> anyhow::Result<Self> {
        let name = format!("accel-exporter-{port}");
        let folder = control.find(&name).map_or_else(|| control.create(&name, port), Ok)?;
        control.open_device_of(&folder).map(Self)
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // SAFETY: the descriptor is open, and this request takes no argument.
        unsafe { libc::ioctl(self.0.as_raw_fd(), DESTROY_ENDPOINT as _, 0) };
    }
}
