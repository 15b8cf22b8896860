//! What all drivers share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::files::Files;
use crate::hardware::HardwareSettings;
use crate::model::Time;

pub struct Machine {
    pub settings: HardwareSettings,
    pub files: Arc<Files>,
    /// Whether accesses are noted after discovery too, which only a short run can afford.
    pub(super) thorough: bool,
    pub(super) claims: Mutex<HashMap<PathBuf, &'static str>>,
    /// When each device is next left unread, so that it can sleep. That is of use only if all its drivers keep to it.
    pub pauses: Mutex<HashMap<PathBuf, Weak<Mutex<Option<Time>>>>>,
}

impl Machine {
    pub fn new(mut settings: HardwareSettings, thorough: bool) -> Arc<Self> {
        // Resolved links are compared with, and stripped of, these roots.
        for root in [&mut settings.sysfs, &mut settings.procfs] {
            if let Ok(resolved) = root.canonicalize() {
                *root = resolved;
            }
        }
        let files = Arc::new(Files::new(thorough));
        Arc::new(Self { settings, files, thorough, claims: Mutex::default(), pauses: Mutex::default() })
    }
}
