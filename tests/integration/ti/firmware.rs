//! A core's performance service, with the habits and the faults of TI's. It shares no code with the client.

use std::time::{Duration, Instant};

pub const SINCE_BOOT_LOAD: u32 = 300;
/// What the counters grow by from one request to the next, so that no test depends on when a request comes.
pub const HWA_MICROSECONDS: u64 = 50_000;
pub const HWA_PIXELS: u64 = 22_000_000;
pub const DDR_READ_BYTES: u32 = 640_000_000;
pub const DDR_WRITE_BYTES: u32 = 320_000_000;
/// The accelerator's load since another reader reset its counters.
pub const HWA_SHARE: f64 = 0.25;

/// Payload sizes.
#[derive(Clone, Copy)]
pub struct Sdk {
    pub tasks: usize,
    pub heaps: usize,
    pub hwas: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Healthy,
    Silent,
    /// Answers after the client has given up, with a load that must never be seen.
    Late,
    /// Sends rubbish of several shapes before each answer.
    Noisy,
    /// Reports success, but writes no load.
    SafeRtos,
    Underflow,
    /// TI's stock test firmware.
    Echo,
}

pub const LATE_LOAD: u32 = 9_999;

pub struct Firmware {
    pub sdk: Sdk,
    pub mood: Mood,
    /// In 0.01 %.
    pub load: u32,
    pub task_count: usize,
    /// The index of the one hardware accelerator that it drives.
    pub hwa: Option<usize>,
    pub hwa_stopped: bool,
    /// Whether another reader resets its counters a little before each request.
    pub contested: bool,
    pub counts_ddr: bool,
    pub commands: Vec<u32>,
    /// Each would have been a line in the core's log.
    pub refusals: usize,
    /// What a client must never do.
    pub offences: Vec<String>,
    hwa_jobs: u64,
    ddr_requests: u32,
    reset: Option<Instant>,
}

fn put(payload: &mut [u8], at: usize, bytes: impl AsRef<[u8]>) {
    payload[at..][..bytes.as_ref().len()].copy_from_slice(bytes.as_ref());
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap())
}

impl Firmware {
    pub fn new(sdk: Sdk, load: u32) -> Self {
        let (hwa, hwa_stopped, contested, counts_ddr, commands, refusals, offences, reset) = Default::default();
        let (mood, task_count, hwa_jobs, ddr_requests) = (Mood::Healthy, 3, 100, 0);
        Self {
            sdk,
            mood,
            load,
            task_count,
            hwa,
            hwa_stopped,
            contested,
            counts_ddr,
            commands,
            refusals,
            offences,
            hwa_jobs,
            ddr_requests,
            reset,
        }
    }

    /// The messages sent back, after how long.
    pub fn answer(&mut self, request: &[u8]) -> (Duration, Vec<Vec<u8>>) {
        self.commands.push(word(request, 64));
        let mut reply = request.to_vec();
        match self.mood {
            Mood::Silent => return (Duration::ZERO, vec![]),
            Mood::Echo => return (Duration::ZERO, vec![reply]),
            _ => {}
        }
        let (header, payload) = reply.split_at_mut(80);
        if !header.starts_with(b"com.ti.perf_stats\0") || word(header, 72) as usize != payload.len() {
            self.offences.push("a malformed request".into());
        }
        let accepted = self.run(word(header, 64), payload);
        self.refusals += usize::from(!accepted);
        put(header, 76, if accepted { 0_i32 } else { -1 }.to_le_bytes());
        let mut replies = if word(request, 68) & 1 == 0 { vec![reply.clone()] } else { vec![] };
        if self.mood == Mood::Noisy {
            let altered = |at: usize| [&reply[..at], b"X", &reply[at + 1..80], &vec![0; reply.len() - 80]].concat();
            replies.splice(..0, [vec![7], reply[..79].to_vec(), vec![0; 496], altered(0), altered(64)]);
        }
        (if self.mood == Mood::Late { Duration::from_millis(350) } else { Duration::ZERO }, replies)
    }

    fn run(&mut self, command: u32, payload: &mut [u8]) -> bool {
        if matches!(command, 7..=9) && !self.counts_ddr {
            self.offences.push("a DDR command to a core that does not count DDR".into());
        }
        match (command, payload.len()) {
            (1, _) => self.reset = Some(Instant::now()),
            (2, 12) => self.write_load(payload),
            (3, size) if size == self.sdk.tasks => self.write_tasks(payload),
            (4, size) if size == self.sdk.heaps => write_heaps(payload),
            (6, size) if size == self.sdk.hwas => self.write_hwas(payload),
            (7, 36) => put(payload, 0, [1, 1, 18_773, 11_877, 1, 0, 0, 0, 0].map(u32::to_le_bytes).concat()),
            (9, 36) => {
                self.ddr_requests += 1;
                // They begin just short of wrapping.
                let count = |bytes: u32| (bytes / 64).wrapping_mul(self.ddr_requests).wrapping_sub(25_000_000);
                put(payload, 20, [count(DDR_WRITE_BYTES), count(DDR_READ_BYTES), 0, 0].map(u32::to_le_bytes).concat());
            }
            (5..=9, _) => {}
            _ => return false,
        }
        true
    }

    fn write_load(&mut self, payload: &mut [u8]) {
        if self.reset.is_some_and(|reset| reset.elapsed() < Duration::from_millis(5)) {
            self.offences.push("a load read right after a reset".into());
        }
        let total = match self.mood {
            Mood::SafeRtos => word(payload, 0),
            Mood::Underflow => 4_294_960_000,
            Mood::Late => LATE_LOAD,
            _ if self.reset.is_none() && !self.contested => SINCE_BOOT_LOAD,
            _ => self.load,
        };
        put(payload, 0, [total, 4, 2].map(u32::to_le_bytes).concat());
    }

    /// Every task has 1 %; the first two share a name.
    fn write_tasks(&mut self, payload: &mut [u8]) {
        let (first, start) = if payload.len() == 392 { (word(payload, 4) as usize, 8) } else { (0, 4) };
        if first > self.task_count {
            self.offences.push("a task index past the last task".into());
        }
        let entries = payload[start..].chunks_exact_mut(16).zip(first..self.task_count);
        let count = entries.len() as u32;
        for (entry, task) in entries {
            put(entry, 0, if task < 2 { "IPC_TEST_TX\0".to_owned() } else { format!("TASK_{task}\0") });
            put(entry, 12, 100_u32.to_le_bytes());
        }
        put(payload, 0, count.to_le_bytes());
    }

    fn write_hwas(&mut self, payload: &mut [u8]) {
        payload.fill(0);
        let Some(index) = self.hwa else { return };
        self.hwa_jobs += u64::from(!self.hwa_stopped);
        let (jobs, reset_at) = if self.contested { (1, self.hwa_jobs) } else { (self.hwa_jobs, 0) };
        let elapsed = (HWA_MICROSECONDS as f64 / HWA_SHARE) as u64 * jobs;
        let fields = [elapsed, HWA_MICROSECONDS * jobs, HWA_PIXELS * jobs, reset_at + elapsed];
        put(payload, index * 32, fields.map(u64::to_le_bytes).concat());
    }
}

fn write_heaps(payload: &mut [u8]) {
    for (index, entry) in payload[4..].chunks_exact_mut(28).enumerate() {
        put(entry, 4, if index == 1 { "L2_MEM\0" } else { "INVALID\0" });
        put(entry, 20, [458_752_u32, 58_752].map(u32::to_le_bytes).concat());
    }
}
