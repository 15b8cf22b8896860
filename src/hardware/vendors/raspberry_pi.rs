//! The Raspberry Pi's firmware, which slows the CPU and GPU without cpufreq ever seeing it.

use crate::hardware::{Attribute, Driver, Host, Source, Sources, Throttles, sources};
use crate::model::ThrottleReason::{Cap, Thermal, Voltage};
use crate::model::{Readings, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("raspberrypi", "Throttling by the Raspberry Pi's firmware", discover);

const UNDER_VOLTAGE: u32 = 1 << 0;
const CLOCK_CAPPED: u32 = 1 << 1;
const THROTTLED: u32 = 1 << 2;
const SOFT_TEMPERATURE_LIMIT: u32 = 1 << 3;

fn discover(host: &Host) -> Sources {
    let bound = host.sys("bus/platform/drivers/raspberrypi-firmware").children();
    let mut devices = bound.into_iter().chain([host.sys("devices/platform/soc/soc:firmware")]);
    let word = devices.find_map(|device| device.open("get_throttled").found());
    let is_shown = word.is_some();
    let word = word.filter(|_| may_cause_a_warning(host)).unwrap_or_default();
    let chips = host.sys("class/hwmon").numbered("hwmon", "name");
    let chip = chips.iter().find(|(_, chip)| chip.text("name").as_deref() == Some("rpi_volt"));
    let alarm = chip.map(|(_, chip)| chip.open("in0_lcrit_alarm")).unwrap_or_default();
    if alarm.exists() && !is_shown {
        host.advise(
            "this kernel shows the firmware's under-voltage alarm, but not its other throttles",
            "use a Raspberry Pi OS kernel that has get_throttled in sysfs",
        );
    }
    let throttles = Throttles::new("system", &[Thermal, Voltage, Cap]);
    sources((word.exists() || alarm.exists()).then_some(Firmware { word, alarm, throttles }))
}

/// The kernel answers the first read of `get_throttled` after a boot with a warning that it is deprecated.
fn may_cause_a_warning(host: &Host) -> bool {
    let would_panic = host.proc("sys/kernel").number::<u8>("panic_on_warn").is_some_and(|on| on > 0);
    let (problem, fix) = match would_panic {
        true => (
            "the firmware's throttles are not read, since the warning that this logs would panic the kernel",
            "sysctl kernel.panic_on_warn=0",
        ),
        false => (
            "reading get_throttled logs one harmless kernel warning a boot, and marks the kernel as tainted",
            "none is needed; --no-collector.raspberrypi avoids it, and loses the firmware's throttles",
        ),
    };
    host.advise(problem, fix);
    !would_panic
}

/// Whether the throttle word says that `reason` is in force. Bits 16 and up tell of the past, and are ignored.
pub fn is_active(word: &str, reason: ThrottleReason) -> Option<bool> {
    let word = u32::from_str_radix(word.trim_start_matches("0x"), 16).ok()?;
    Some(match reason {
        Voltage => word & UNDER_VOLTAGE != 0,
        Thermal => word & SOFT_TEMPERATURE_LIMIT != 0,
        Cap => word & (CLOCK_CAPPED | THROTTLED) != 0 && word & (UNDER_VOLTAGE | SOFT_TEMPERATURE_LIMIT) == 0,
        _ => false,
    })
}

struct Firmware {
    word: Attribute,
    /// Also catches a dip that ended between two of the kernel's polls of the firmware.
    alarm: Attribute,
    throttles: Throttles,
}

impl Source for Firmware {
    fn sample(&mut self, _now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let (word, alarm) = (self.word.text(), self.alarm.flag());
        self.throttles.put_each(out, |reason| {
            let stated = word.and_then(|word| is_active(word, reason));
            if reason == Voltage { stated.max(alarm) } else { stated }
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Cap, Thermal, Voltage, is_active};

    #[test]
    fn only_the_low_bits_are_throttles() {
        let active = |word| [Voltage, Thermal, Cap].map(|reason| is_active(word, reason).unwrap());
        assert_eq!(active("f0000"), [false, false, false]);
        assert_eq!(active("50005"), [true, false, false]);
        assert_eq!(active("0x8000a"), [false, true, false]);
        assert_eq!(active("20002"), [false, false, true]);
    }
}
