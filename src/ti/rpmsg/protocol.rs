//! The messages of the firmware's `com.ti.perf_stats` service.
//!
//! The firmware fills in the request's own buffer and sends it back. A request is therefore filled with `0xFF`,
//! and a reply in which that survives came from an echo port, or from firmware that ignored it.

use crate::model::units::{Bytes, PerSecond, Ratio};

const SERVICE: &[u8] = b"com.ti.perf_stats";
const HEADER_BYTES: usize = 80;
const STATUS_AT: usize = 76;
const UNWRITTEN: u8 = 0xFF;
/// Not all ones like the payload, since that is the firmware's status for a failure.
const UNWRITTEN_STATUS: u32 = 0x5555_5555;
/// An RPMsg buffer; every message is shorter.
pub const BUFFER_BYTES: usize = 512;

pub const PAGED_TASKS: usize = 392;
pub const TASKS_BEFORE_SDK_8_2: usize = 260;
pub const TASKS_A_PAGE: usize = 24;
const TWO_VPAC_HWAS: usize = 416;

/// Index 7 is the GPU's, which only the process that draws ever fills in.
const HWA_NAMES: [&str; 13] =
    ["viss", "ldc", "nf", "msc0", "msc1", "dof", "sde", "", "viss_1", "ldc_1", "nf_1", "msc0_1", "msc1_1"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PerfCommand {
    ResetLoad = 1,
    Load = 2,
    Tasks = 3,
    Heaps = 4,
    Hwas = 6,
    Ddr = 7,
    ResetDdr = 8,
    DdrCounters = 9,
}

impl PerfCommand {
    /// The payload sizes that SDKs have used, the most likely first.
    pub fn sizes(self) -> &'static [usize] {
        match self {
            Self::ResetLoad | Self::ResetDdr => &[0],
            Self::Load => &[12],
            Self::Tasks => &[PAGED_TASKS, 388, TASKS_BEFORE_SDK_8_2],
            Self::Heaps => &[228, 256, 200, 172],
            Self::Hwas => &[256, TWO_VPAC_HWAS, 352],
            Self::Ddr | Self::DdrCounters => &[36],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// Not the reply to this request: a late one to an earlier request, or rubbish.
    Unrelated,
    /// The request came back as it was sent.
    Echoed,
    /// The firmware lacks the command, or wants another size.
    Unsupported,
}

pub struct Request(Vec<u8>);

impl Request {
    pub fn new(command: PerfCommand, payload_bytes: usize) -> Self {
        let mut message = SERVICE.to_vec();
        message.resize(64, 0);
        let no_flags = 0;
        let header = [command as u32, no_flags, payload_bytes as u32, UNWRITTEN_STATUS];
        message.extend(header.into_iter().flat_map(u32::to_le_bytes));
        message.resize(HEADER_BYTES + payload_bytes, UNWRITTEN);
        let is_paged = command == PerfCommand::Tasks && payload_bytes == PAGED_TASKS;
        if is_paged { Self(message).starting_at_task(0) } else { Self(message) }
    }

    /// Only past a full page: an index beyond the last task makes the firmware read beyond its table.
    pub fn second_page_of_tasks() -> Self {
        Self::new(PerfCommand::Tasks, PAGED_TASKS).starting_at_task(TASKS_A_PAGE)
    }

    fn starting_at_task(mut self, first: usize) -> Self {
        self.0[HEADER_BYTES + 4..][..4].copy_from_slice(&(first as u32).to_le_bytes());
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The payload of `reply`, if that answers this request.
    pub fn payload_of<'a>(&self, reply: &'a [u8]) -> Result<&'a [u8], Rejection> {
        let name_and_command = ..68;
        if reply.len() != self.0.len() || reply[name_and_command] != self.0[name_and_command] {
            return Err(Rejection::Unrelated);
        }
        let payload = &reply[HEADER_BYTES..];
        let untouched = !payload.is_empty() && payload == &self.0[HEADER_BYTES..];
        match u32_at(reply, STATUS_AT) {
            Some(0) if !untouched => Ok(payload),
            Some(UNWRITTEN_STATUS) => Err(Rejection::Echoed),
            _ => Err(Rejection::Unsupported),
        }
    }
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

fn written_u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    u32_at(bytes, at).filter(|value| *value != u32::MAX)
}

/// More than 100 % is an underflow just after a reset, or was never written.
fn load_at(bytes: &[u8], at: usize) -> Option<Ratio> {
    u32_at(bytes, at).filter(|load| *load <= 10_000).map(|load| Ratio(f64::from(load) / 10_000.0))
}

fn name(field: &[u8]) -> Option<String> {
    let name = field.split(|byte| *byte == 0).next()?;
    let printable = !name.is_empty() && name.iter().all(|byte| (b' '..=b'~').contains(byte));
    printable.then(|| String::from_utf8_lossy(name).into_owned())
}

/// The total load, and the shares of hardware and software interrupts.
pub fn load(payload: &[u8]) -> Option<(Ratio, Option<[Ratio; 2]>)> {
    Some((load_at(payload, 0)?, load_at(payload, 4).zip(load_at(payload, 8)).map(Into::into)))
}

/// One item for each entry returned; `None` for one that makes no sense.
pub fn tasks(payload: &[u8]) -> Option<Vec<Option<(String, Ratio)>>> {
    let entries = payload.get(if payload.len() == PAGED_TASKS { 8 } else { 4 }..)?.chunks_exact(16);
    let count = u32_at(payload, 0)? as usize;
    (count <= entries.len())
        .then(|| entries.take(count).map(|entry| name(&entry[..12]).zip(load_at(entry, 12))).collect())
}

#[derive(Debug, PartialEq)]
pub struct Heap {
    pub name: String,
    pub size: Bytes,
    pub free: Bytes,
}

pub fn heaps(payload: &[u8]) -> Vec<Heap> {
    let heap = |entry: &[u8]| {
        let name = name(&entry[4..20]).filter(|name| name != "INVALID")?;
        let (size, free) = (written_u32_at(entry, 20)?, written_u32_at(entry, 24)?);
        (free <= size).then(|| Heap { name, size: Bytes(size.into()), free: Bytes(free.into()) })
    };
    payload.get(4..).unwrap_or_default().chunks_exact(28).filter_map(heap).collect()
}

/// Since the last reset by anyone, in microseconds. They move only when a job ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HwaCounters {
    pub elapsed: u64,
    pub active: u64,
    pub pixels: u64,
    pub reset_at: u64,
}

pub fn hwas(payload: &[u8]) -> Vec<(&'static str, HwaCounters)> {
    let names = if payload.len() == TWO_VPAC_HWAS { &HWA_NAMES[..] } else { &HWA_NAMES[..7] };
    let counters = |entry: &[u8]| {
        let field = |index: usize| u64_at(entry, index * 8).filter(|value| *value != u64::MAX);
        let (elapsed, updated_at) = (field(0)?, field(3)?);
        Some(HwaCounters { elapsed, active: field(1)?, pixels: field(2)?, reset_at: updated_at.wrapping_sub(elapsed) })
    };
    let entries = names.iter().zip(payload.chunks_exact(32)).filter(|(name, _)| !name.is_empty());
    entries.filter_map(|(name, entry)| Some((*name, counters(entry)?))).collect()
}

/// Of reads, then of writes, in bytes a second.
pub fn ddr_peaks(payload: &[u8]) -> Option<[PerSecond; 2]> {
    let peak = |at| written_u32_at(payload, at).map(|megabytes| PerSecond(f64::from(megabytes) * 1e6));
    Some([peak(8)?, peak(12)?])
}

pub const BYTES_A_DDR_ACCESS: f64 = 64.0;

/// Reads, then writes. They wrap.
pub fn ddr_accesses(payload: &[u8]) -> Option<[u32; 2]> {
    Some([written_u32_at(payload, 24)?, written_u32_at(payload, 20)?])
}

#[cfg(test)]
mod tests {
    use super::{PerfCommand, Rejection, Request, ddr_accesses, ddr_peaks, heaps, hwas, load, tasks};

    #[test]
    fn a_load_request_has_the_documented_layout() {
        let request = Request::new(PerfCommand::Load, 12);
        assert_eq!(&request.bytes()[..18], b"com.ti.perf_stats\0");
        assert_eq!(request.bytes()[64..76], [2, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 0]);
        assert_eq!(request.bytes()[80..], [0xFF; 12]);
    }

    #[test]
    fn only_a_written_reply_to_the_same_request_is_taken() {
        let request = Request::new(PerfCommand::Load, 12);
        let mut reply = request.bytes().to_vec();
        assert_eq!(request.payload_of(&reply), Err(Rejection::Echoed));
        reply[76..80].fill(0xFF);
        assert_eq!(request.payload_of(&reply), Err(Rejection::Unsupported));
        reply[76..80].fill(0);
        assert_eq!(request.payload_of(&reply), Err(Rejection::Unsupported));
        reply[80..].fill(0);
        assert_eq!(request.payload_of(&reply), Ok(&[0; 12][..]));
        assert_eq!(request.payload_of(&reply[..91]), Err(Rejection::Unrelated));
        assert_eq!(Request::new(PerfCommand::Tasks, 12).payload_of(&reply), Err(Rejection::Unrelated));
    }

    #[test]
    fn random_payloads_decode_to_possible_values() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let byte = |random: &mut fastrand::Rng| if random.u8(..4) == 0 { random.u8(..) } else { 0 };
            let payload: Vec<u8> = (0..random.usize(..420)).map(|_| byte(&mut random)).collect();
            assert!(load(&payload).is_none_or(|(total, _)| total.0 <= 1.0));
            assert!(tasks(&payload).into_iter().flatten().flatten().all(|(_, load)| load.0 <= 1.0));
            assert!(heaps(&payload).iter().all(|heap| heap.free <= heap.size));
            assert!(hwas(&payload).len() <= payload.len() / 32);
            assert!(payload.len() >= 16 || (ddr_peaks(&payload), ddr_accesses(&payload)) == (None, None));
        }
    }
}
