//! Threads whose death would leave data frozen, and the record of the first that died.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::thread::{Builder, JoinHandle};

static FIRST_DEATH: OnceLock<String> = OnceLock::new();

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    let name = name.to_owned();
    Builder::new().name(name.clone()).spawn(move || {
        let work = || {
            // No input is known to kill a thread, so tests ask a debug build to.
            #[cfg(debug_assertions)]
            assert!(std::env::var("ACCEL_TEST_PANIC_IN").as_ref() != Ok(&name), "a test asked for this");
            work();
        };
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            let _ = FIRST_DEATH.set(format!("the {name} thread died of a bug in accel-exporter"));
        }
    })
}

/// In words.
pub fn first_death() -> Option<&'static str> {
    FIRST_DEATH.get().map(String::as_str)
}
