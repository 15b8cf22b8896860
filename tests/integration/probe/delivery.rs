//! Receivers that are absent, slow or restarted.

use accel_protocol::LossReason;

use super::lab::{ALL, Lab, Running};
use super::receiver::{Receiver, private_address};
use crate::support::eventually;

fn hear(receiver: &mut Receiver, launches: u64) {
    eventually("the launches", || (receiver.poll().heard().launches("first") == launches).then_some(()));
}

#[test]
fn each_kind_of_address_and_the_app_name() {
    let (Some(lab), folder) = (Lab::fake(), tempfile::tempdir().unwrap()) else { return };
    for address in [folder.path().join("probe.sock").to_str().unwrap(), "tcp:127.0.0.1:0"] {
        let mut receiver = Receiver::bind(address);
        let command = lab.probed("", &["--app", "my 'camera'"], &receiver.address, "./on_fake simple");
        Running::start(command).finish(&mut [&mut receiver]);
        hear(&mut receiver, 10);
        assert_eq!(receiver.heard().apps, ["my 'camera'"]);
    }
}

#[test]
fn an_exporter_that_starts_late_and_restarts_misses_no_launch() {
    let (Some(lab), folder) = (Lab::fake(), tempfile::tempdir().unwrap()) else { return };
    let socket = folder.path().join("probe.sock");
    let address = socket.to_str().unwrap();
    let mut program = Running::start(lab.probed("", ALL, address, "./on_fake on_request"));
    program.ask("100000");
    let mut first = Receiver::bind(address);
    hear(&mut first, 100_000);
    drop(first);
    std::fs::remove_file(&socket).unwrap();
    // A test on another thread may be between fork and exec, and so keep the old socket open a moment.
    std::thread::sleep(std::time::Duration::from_millis(500));
    program.ask("7");
    let mut second = Receiver::bind(address);
    assert_eq!(program.finish(&mut [&mut second]).status, Some(0));
    assert_eq!(second.heard().launches("first"), 7);
}

#[test]
fn a_stalled_exporter_costs_counted_losses_and_does_not_hold_up_the_other() {
    let Some(lab) = Lab::fake() else { return };
    let [mut stalled, mut run] = [(); 2].map(|()| Receiver::bind(&private_address()));
    let line = format!("ACCEL_EXPORTER_RUN_ADDRESS={} ./on_fake on_request", run.address);
    let mut program = Running::start(lab.probed("", ALL, &stalled.address, &line));
    for turn in 1..=12 {
        program.say("4000");
        hear(&mut run, turn * 4000);
    }
    hear(&mut stalled, 48_000);
    assert_eq!(program.finish(&mut [&mut stalled, &mut run]).status, Some(0));
    let [stalled, run] = [stalled.heard(), run.heard()];
    let missing = run.operations["first"].timings.len() - stalled.operations["first"].timings.len();
    assert!(missing > 0 && stalled.lost(LossReason::BufferFull) >= missing as u64, "{missing}, {:?}", stalled.losses);
}

#[test]
fn with_trusted_users_named_no_other_receiver_hears_a_byte() {
    let Some(lab) = Lab::fake() else { return };
    let own = rustix::process::geteuid().as_raw();
    for (uids, address, launches) in [
        (format!("{}, {own}", own + 1), private_address(), 10),
        (format!("{}", own + 1), private_address(), 0),
        ("somebody".to_owned(), private_address(), 0),
        (format!("{own}"), "tcp:127.0.0.1:0".to_owned(), 0),
    ] {
        let [mut exporter, mut run] = [address, private_address()].map(|address| Receiver::bind(&address));
        let variables = format!("ACCEL_EXPORTER_TRUSTED_UIDS='{uids}' ACCEL_EXPORTER_RUN_ADDRESS={}", run.address);
        let command = lab.probed("", ALL, &exporter.address, &format!("{variables} ./on_fake simple"));
        assert_eq!(Running::start(command).finish(&mut [&mut exporter, &mut run]).status, Some(0));
        let heard = exporter.heard();
        assert_eq!((heard.launches("first"), heard.apps.is_empty()), (launches, launches == 0), "{uids}");
        assert_eq!(run.heard().launches("first"), 10);
    }
}
