//! What is asked of one core in each sample, and what the answers mean.

use std::collections::BTreeMap;
use std::time::Duration;

use super::client::{Failure, RpmsgClient};
use super::protocol::{self, BYTES_A_DDR_ACCESS, HwaCounters, PerfCommand, Request};
use crate::model::quantities::{DEVICE_BUSY, TI_DDR_BYTES, TI_DDR_PEAK, TI_DDR_RATE, TI_PIXELS, TI_TASK_UTILIZATION};
use crate::model::units::{Bytes, Count, PerSecond, Ratio, Seconds};
use crate::model::{Readings, Time};
use crate::ti::capacity::Work;
use crate::ti::console::DdrDirection;
use crate::ti::publish::{self, ENGINE};
use crate::ti::{Soc, TiCore, TiSettings};

/// The firmware divides by the window's length, and underflows over a few milliseconds.
const SHORTEST_WINDOW: Duration = Duration::from_millis(100);

pub struct Statistics {
    client: RpmsgClient,
    soc: &'static Soc,
    core: TiCore,
    /// When this client last reset the load.
    window_start: Option<Time>,
    hwas_read_at: Option<Time>,
    /// Those that this core has been seen to drive.
    hwas: BTreeMap<&'static str, HwaCounters>,
    ddr_accesses: Option<(Time, [u32; 2])>,
}

impl Statistics {
    pub fn new(client: RpmsgClient, soc: &'static Soc, core: TiCore) -> Self {
        Self { client, soc, core, window_start: None, hwas_read_at: None, hwas: BTreeMap::new(), ddr_accesses: None }
    }

    pub fn read(&mut self, settings: &TiSettings, now: Time, out: &mut Readings) -> Result<(), Failure> {
        if self.window_start.is_some_and(|start| now.since(start) < SHORTEST_WINDOW) {
            return Ok(());
        }
        self.read_loads(settings, now, out)?;
        for heap in protocol::heaps(&self.client.ask(PerfCommand::Heaps)?.unwrap_or_default()) {
            publish::heap(out, self.core, &heap.name, heap.size, heap.free);
        }
        if self.soc.drives_hwas(self.core) {
            self.read_hwas(now, out)?;
        }
        // Any other core would reprogram the DDR controller's counters when asked.
        if self
            .soc
            .counts_ddr(self.core, self.client.size_of(PerfCommand::Tasks) == Some(protocol::TASKS_BEFORE_SDK_8_2))
        {
            self.read_ddr(settings, now, out)?;
        }
        Ok(())
    }

    fn read_loads(&mut self, settings: &TiSettings, now: Time, out: &mut Readings) -> Result<(), Failure> {
        let load = self.client.ask(PerfCommand::Load)?.and_then(|payload| protocol::load(&payload));
        let tasks = self.ask_tasks()?;
        let window = self.window_start.take().map(|start| now.seconds_since(start));
        if settings.reset {
            self.window_start = self.client.ask(PerfCommand::ResetLoad)?.map(|_| now);
        }
        // Before the first reset, the figures may be averages since boot.
        let wanted = window.is_some() || !settings.reset;
        let (total, interrupts) = load.filter(|_| wanted).unzip();
        let work = Work { core: self.core, load: total, nodes: Vec::new(), frame_rate: None };
        publish::core(out, Some(self.soc), &settings.goal, &work);
        publish::interrupts(out, self.core, interrupts.flatten());
        let busy = total.zip(window).map(|(load, window)| Seconds(load.0 * window));
        out.put(&DEVICE_BUSY.of([self.core.name(), ENGINE]), busy);
        for (task, load) in tasks.iter().filter(|_| wanted) {
            out.put(&TI_TASK_UTILIZATION.of([self.core.name(), task]), Ratio(load.min(1.0)));
        }
        Ok(())
    }

    /// Summed by name, since names repeat.
    fn ask_tasks(&mut self) -> Result<BTreeMap<String, f64>, Failure> {
        let decode =
            |payload: Option<Vec<u8>>| payload.and_then(|payload| protocol::tasks(&payload)).unwrap_or_default();
        let mut tasks = decode(self.client.ask(PerfCommand::Tasks)?);
        if tasks.len() == protocol::TASKS_A_PAGE
            && self.client.size_of(PerfCommand::Tasks) == Some(protocol::PAGED_TASKS)
        {
            tasks.extend(decode(self.client.exchange(&Request::second_page_of_tasks())?));
        }
        let mut sums = BTreeMap::new();
        for (name, load) in tasks.into_iter().flatten() {
            *sums.entry(name).or_default() += load.0;
        }
        Ok(sums)
    }

    fn read_hwas(&mut self, now: Time, out: &mut Readings) -> Result<(), Failure> {
        let Some(payload) = self.client.ask(PerfCommand::Hwas)? else { return Ok(()) };
        let elapsed = self.hwas_read_at.replace(now).map(|last| now.seconds_since(last));
        for (name, counters) in protocol::hwas(&payload) {
            if counters.active == 0 && !self.hwas.contains_key(name) {
                continue;
            }
            let before = self.hwas.insert(name, counters);
            if let Some(work) = elapsed.and_then(|elapsed| HwaWork::between(before, counters, elapsed)) {
                publish::hwa(out, name, Ratio((work.busy / work.over).min(1.0)), PerSecond(work.pixels / work.over));
                out.put(&DEVICE_BUSY.of([name, ENGINE]), Seconds(work.busy));
                out.put(&TI_PIXELS.of([name]), Count(work.pixels));
            }
        }
        Ok(())
    }

    fn read_ddr(&mut self, settings: &TiSettings, now: Time, out: &mut Readings) -> Result<(), Failure> {
        let accesses = self.client.ask(PerfCommand::DdrCounters)?.and_then(|payload| protocol::ddr_accesses(&payload));
        let before = std::mem::replace(&mut self.ddr_accesses, accesses.map(|accesses| (now, accesses)));
        if let Some(((then, before), accesses)) = before.zip(accesses) {
            let elapsed = now.seconds_since(then);
            let could_have_wrapped = elapsed * self.soc.ddr_max.0 >= f64::from(u32::MAX) * BYTES_A_DDR_ACCESS;
            for (index, direction) in DdrDirection::ALL.into_iter().enumerate().filter(|_| !could_have_wrapped) {
                let bytes = f64::from(accesses[index].wrapping_sub(before[index])) * BYTES_A_DDR_ACCESS;
                // Far more than the bus carries is a counter that started again.
                if bytes <= 2.0 * elapsed * self.soc.ddr_max.0 {
                    out.put(&TI_DDR_BYTES.of([direction.name()]), Bytes(bytes));
                    out.put(&TI_DDR_RATE.of([direction.name()]), PerSecond(bytes / elapsed));
                }
            }
        }
        let peaks = self.client.ask(PerfCommand::Ddr)?.and_then(|payload| protocol::ddr_peaks(&payload));
        for (direction, peak) in DdrDirection::ALL.into_iter().zip(peaks.into_iter().flatten()) {
            out.put(&TI_DDR_PEAK.of([direction.name()]), peak);
        }
        if settings.reset {
            self.client.ask(PerfCommand::ResetDdr)?;
        }
        Ok(())
    }
}

/// `busy` seconds and `pixels` within `over` seconds.
#[derive(Debug, PartialEq)]
struct HwaWork {
    busy: f64,
    pixels: f64,
    over: f64,
}

impl HwaWork {
    /// Rated over the wall clock, because the firmware's own clock stops when the jobs do.
    fn between(before: Option<HwaCounters>, now: HwaCounters, elapsed: f64) -> Option<Self> {
        let before = before.unwrap_or(HwaCounters { reset_at: now.reset_at, ..HwaCounters::default() });
        let growth = now.active.checked_sub(before.active).zip(now.pixels.checked_sub(before.pixels));
        let (active, pixels, over) = match growth.filter(|_| now.reset_at == before.reset_at) {
            Some((active, pixels)) => (active, pixels, elapsed),
            // Another reader reset the counters, and only the time since then is known.
            None if now.elapsed > 0 => (now.active, now.pixels, (now.elapsed as f64 / 1e6).min(elapsed)),
            None => return None,
        };
        let busy = active as f64 / 1e6;
        // A job counts when it ends, so it can have begun before this stretch, but not by seconds.
        (busy <= elapsed + 2.0).then_some(Self { busy, pixels: pixels as f64, over })
    }
}

#[cfg(test)]
mod tests {
    use super::{HwaCounters, HwaWork};

    #[test]
    fn hwa_counters_are_rated_through_idleness_and_resets() {
        let before = HwaCounters { elapsed: 9_000_000, active: 100_000, pixels: 50, reset_at: 7 };
        let work = |now| HwaWork::between(Some(before), now, 1.0).map(|work| (work.busy, work.pixels, work.over));
        assert_eq!(work(before), Some((0.0, 0.0, 1.0)));
        assert_eq!(work(HwaCounters { active: 350_000, pixels: 80, ..before }), Some((0.25, 30.0, 1.0)));
        let reset_and_regrown = HwaCounters { elapsed: 500_000, active: 125_000, pixels: 60, reset_at: 9_500_007 };
        assert_eq!(work(reset_and_regrown), Some((0.125, 60.0, 0.5)));
        assert_eq!(work(HwaCounters { reset_at: 9_999_999, ..HwaCounters::default() }), None);
        assert_eq!(work(HwaCounters { active: u64::MAX / 2, ..before }), None);
    }
}
