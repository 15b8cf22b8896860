//! Keeps reads from waking a device, and from keeping an idle one awake.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::{Attribute, Node};
use crate::model::quantities::DEVICE_ASLEEP;
use crate::model::{Readings, Signal, Time};

/// How long a device is idle before it is left alone.
const IDLE_BEFORE_PAUSE: Duration = Duration::from_secs(2);
/// The same, after a pause that it stayed awake through: something else holds it, such as a display.
const IDLE_WHEN_HELD: Duration = Duration::from_secs(60);
const PAUSE_MARGIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SleepState {
    Awake,
    /// Idle and not yet asleep. A read would restart its timer.
    Idle,
    Asleep,
}

pub struct SleepGuard {
    status: Attribute,
    was_asleep: bool,
    /// `None` if reads cannot keep the device awake.
    delay: Option<Duration>,
    /// Shared by all drivers that read the device.
    pause_starts: Arc<Mutex<Option<Time>>>,
    asleep: Signal<bool>,
}

impl SleepGuard {
    /// For the folder of a device. One without runtime power management is always awake.
    pub fn new(device: &Node) -> Self {
        let delay = device.number("power/autosuspend_delay_ms").map(Duration::from_millis);
        Self::with_delay(device, delay.filter(|delay| *delay * 2 > device.host().settings().interval))
    }

    /// For a driver that keeps an idle timer of its own.
    pub fn with_delay(device: &Node, delay: Option<Duration>) -> Self {
        let path = device.resolve().as_ref().unwrap_or(device).path().to_owned();
        let mut pauses = device.host().machine().pauses.lock();
        pauses.retain(|_, pause| pause.strong_count() > 0);
        let pause_starts = pauses.get(&path).and_then(|pause| pause.upgrade()).unwrap_or_default();
        pauses.insert(path, Arc::downgrade(&pause_starts));
        drop(pauses);
        Self {
            status: device.open("power/runtime_status"),
            was_asleep: false,
            delay: delay.filter(|_| device.text("power/control").as_deref() != Some("on") && !drives_a_display(device)),
            pause_starts,
            asleep: DEVICE_ASLEEP.of([&device.device_id()]),
        }
    }

    /// Files that wake the device may be read only while this gives `Awake`.
    pub fn check(&mut self, now: Time) -> SleepState {
        self.read(now).unwrap_or(SleepState::Awake)
    }

    /// `check`, for the driver that reports the device: also says whether it sleeps.
    pub fn put(&mut self, out: &mut Readings, now: Time) -> SleepState {
        let state = self.read(now);
        out.put(&self.asleep, state.map(|state| state == SleepState::Asleep));
        state.unwrap_or(SleepState::Awake)
    }

    /// The device has work, so reads take no sleep from it. Without this they are paused from time to time.
    pub fn note_busy(&self, now: Time) {
        *self.pause_starts.lock() = Some(now + IDLE_BEFORE_PAUSE);
    }

    fn is_paused(&self, now: Time, delay: Duration) -> bool {
        let mut next = self.pause_starts.lock();
        let starts = *next.get_or_insert(now + IDLE_BEFORE_PAUSE);
        let ends = starts + delay + PAUSE_MARGIN;
        if now >= ends {
            *next = Some(now + IDLE_WHEN_HELD);
        }
        (starts..ends).contains(&now)
    }

    fn read(&mut self, now: Time) -> Option<SleepState> {
        // A failed read is no leave to wake a device that was asleep.
        let Some(status) = self.status.text() else { return self.was_asleep.then_some(SleepState::Asleep) };
        self.was_asleep = matches!(status, "suspended" | "suspending");
        match status {
            _ if self.was_asleep => {
                *self.pause_starts.lock() = None;
                Some(SleepState::Asleep)
            }
            "active" | "resuming" => {
                let is_paused = self.delay.is_some_and(|delay| self.is_paused(now, delay));
                Some(if is_paused { SleepState::Idle } else { SleepState::Awake })
            }
            _ => None,
        }
    }
}

fn drives_a_display(device: &Node) -> bool {
    let cards = device.join("drm").numbered("card", "dev");
    let mut connectors = cards
        .iter()
        .flat_map(|(_, card)| card.children().into_iter().filter(|child| child.name().starts_with(card.name())));
    connectors.any(|connector| {
        connector.text("enabled").as_deref() == Some("enabled") && connector.text("dpms").as_deref() != Some("Off")
    })
}
