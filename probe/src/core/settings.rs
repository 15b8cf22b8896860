//! What the environment asks of the probe, read once.

use std::sync::OnceLock;

use accel_protocol::{Address, Budget, env};

use crate::os::process;

pub struct Settings {
    pub addresses: Vec<Address>,
    pub app: Option<String>,
    pub budget: Budget,
    run_address: Option<Address>,
    trusted_uids: Option<Vec<u32>>,
}

/// An app has no environment to set, and SELinux keeps it from another domain's Unix socket.
const DEFAULT_ADDRESS: &str =
    if cfg!(target_os = "android") { "tcp:127.0.0.1:21947" } else { accel_protocol::DEFAULT_ADDRESS };

pub fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| Settings::read(|name| std::env::var(name).ok()))
}

impl Settings {
    fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let exporter = variable(env::ADDRESS).unwrap_or_else(|| DEFAULT_ADDRESS.to_owned());
        let named = [Some(exporter), variable(env::RUN_ADDRESS)];
        let mut addresses: Vec<Address> = named.iter().flatten().filter_map(|text| text.parse().ok()).collect();
        addresses.dedup();
        let budget = variable(env::TIMED_PER_SECOND).and_then(|text| text.parse().ok()).unwrap_or_default();
        let run_address = variable(env::RUN_ADDRESS).and_then(|text| text.parse().ok());
        // What is not a number names nobody.
        let uids = |list: String| list.split(',').filter_map(|uid| uid.trim().parse().ok()).collect();
        let trusted_uids = variable(env::TRUSTED_UIDS).map(uids);
        Self { addresses, app: variable(env::APP), budget, run_address, trusted_uids }
    }

    /// The users who may listen at `address`; `None` for anyone. `run` is this user's or root's.
    pub fn trusted_at(&self, address: &Address) -> Option<Vec<u32>> {
        let mut uids = self.trusted_uids.clone()?;
        if self.run_address.as_ref() == Some(address) {
            uids.extend([0, process::user()]);
        }
        Some(uids)
    }
}

#[cfg(test)]
mod tests {
    use accel_protocol::{Address, Budget, env};

    use super::Settings;

    fn read(pairs: &[(&str, &str)]) -> Settings {
        Settings::read(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
    }

    #[test]
    fn unset_and_empty_variables_give_the_defaults() {
        let settings = read(&[(env::ADDRESS, ""), (env::APP, " "), (env::TIMED_PER_SECOND, "many")]);
        assert_eq!(settings.addresses, [Address::default()]);
        assert_eq!((settings.app, settings.budget), (None, Budget::default()));
    }

    #[test]
    fn one_receiver_named_twice_hears_once() {
        assert_eq!(read(&[(env::ADDRESS, "@a"), (env::RUN_ADDRESS, "@a\r")]).addresses.len(), 1);
    }
}
