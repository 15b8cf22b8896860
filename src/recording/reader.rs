//! Reads a recording of any released format.

use std::io::{BufRead, Read};
use std::sync::mpsc;
use std::time::Duration;

use accel_protocol::Decoder;
use anyhow::{Context, ensure};
use flate2::bufread::GzDecoder;

use super::allowance::{self, Allowance};
use super::format::{Entry, Header, MAGIC, VERSION};
use crate::model::{
    AppId, BusyThread, Event, FrameLog, Input, Key, Owner, ProgramId, Readings, Sample, ThreadUsage, quantities,
};

/// The writer's chunks stay near 1 MB.
const MAX_CHUNK_BYTES: u64 = 8 << 20;
/// The writer's entries stay under 1.1 MB, and one is decoded before its cost is known.
const MAX_ENTRY_BYTES: usize = 2 << 20;
const MAX_SIGNALS: usize = 200_000;
const MAX_LABEL_BYTES: usize = 1024;
const MAX_CPUS: usize = 1024;

pub struct Reader<R> {
    /// Format 1 has none.
    pub header: Option<Header>,
    pub frame_kernel: Option<String>,
    file: R,
    /// What follows the settings in the first chunk.
    rest: Vec<u8>,
    entries: Entries,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadSummary {
    /// False if the file was cut short or damaged; all that came before was still read.
    pub whole: bool,
    /// Entries that only a later release knows.
    pub skipped: u64,
}

impl<R: BufRead + Send> Reader<R> {
    pub fn open(mut file: R) -> anyhow::Result<Self> {
        let mut start = [0; MAGIC.len() + 1];
        file.read_exact(&mut start).context("the recording ends within its header")?;
        let version = start[MAGIC.len()];
        ensure!(start.starts_with(MAGIC) && version > 0, "this is not a recording");
        ensure!(
            version <= VERSION,
            "this recording has format {version}, which is newer than this accel-exporter reads ({VERSION}); upgrade it"
        );
        let mut entries = Entries { version, ..Entries::default() };
        entries.decoder.decode(&mut &accel_protocol::HEADER[..])?;
        let (in_file, chunk) = inflate(&mut file).unwrap_or_default();
        entries.allowance.add_chunk(in_file, chunk.len());
        let (mut rest, mut header) = (&chunk[..], None);
        loop {
            match entries.take(&mut rest) {
                Some(Entry::Header(found)) => header = Some(found),
                Some(Entry::Unknown) => entries.outcome.skipped += 1,
                Some(Entry::Settings { frame_kernel }) => {
                    return Ok(Self {
                        header,
                        frame_kernel: frame_kernel.map(Into::into),
                        file,
                        rest: rest.into(),
                        entries,
                    });
                }
                _ => anyhow::bail!("the recording was cut short or damaged before its first reading"),
            }
        }
    }

    pub fn read(self, mut sink: impl FnMut(&Input)) -> anyhow::Result<ReadSummary> {
        let Self { mut file, rest, mut entries, .. } = self;
        // Inflating is a fifth of the work, and can run beside the rest.
        std::thread::scope(|scope| {
            let (sender, chunks) = mpsc::sync_channel(2);
            scope.spawn(move || std::iter::from_fn(|| inflate(&mut file)).try_for_each(|chunk| sender.send(chunk)));
            entries.read(&rest, &mut sink)?;
            chunks.into_iter().try_for_each(|(in_file, chunk)| {
                entries.allowance.add_chunk(in_file, chunk.len());
                entries.read(&chunk, &mut sink)
            })
        });
        ensure!(
            !entries.allowance.is_overdrawn(),
            "it expands to far more than a real recording of its size (see docs/limits.md)"
        );
        Ok(entries.outcome)
    }
}

/// Reads no further than the comment.
pub fn comment_of(mut file: impl BufRead) -> Option<Vec<u8>> {
    let mut start = [0; MAGIC.len() + 1];
    file.read_exact(&mut start).ok().filter(|()| start.starts_with(MAGIC))?;
    Some(GzDecoder::new(file).header()?.comment()?.to_vec())
}

/// A member's size in the file, and its entries. `None` at the end of the file, and at one that is cut short, damaged or too large.
fn inflate(file: &mut impl BufRead) -> Option<(u64, Vec<u8>)> {
    let (mut chunk, mut counted) = (Vec::new(), file.take(u64::MAX));
    let size = GzDecoder::new(&mut counted).take(MAX_CHUNK_BYTES).read_to_end(&mut chunk).ok()?;
    (1..MAX_CHUNK_BYTES).contains(&(size as u64)).then_some((u64::MAX - counted.limit(), chunk))
}

#[derive(Default)]
pub(super) struct Entries {
    version: u8,
    /// `None` for a quantity that only a later release knows.
    signals: Vec<Option<Key>>,
    decoder: Decoder,
    busiest: Vec<BusyThread>,
    owner: Owner,
    allowance: Allowance,
    outcome: ReadSummary,
}

impl Entries {
    /// For entries that never left this process.
    pub(super) fn of_our_own() -> Self {
        let mut entries = Self { version: VERSION, allowance: Allowance::UNLIMITED, ..Self::default() };
        entries.decoder.decode(&mut &accel_protocol::HEADER[..]).expect("it is the decoder's own header");
        entries
    }

    fn take<'a>(&self, bytes: &mut &'a [u8]) -> Option<Entry<'a>> {
        let window = &bytes[..bytes.len().min(MAX_ENTRY_BYTES)];
        let (entry, after) = if self.version == 1 {
            postcard::take_from_bytes(window).ok().filter(|(entry, _)| {
                !matches!(entry, Entry::Header(_) | Entry::BusiestThreads(_) | Entry::Owner(_) | Entry::Unknown)
            })?
        } else {
            let (own_bytes, after) = postcard::take_from_bytes(window).ok()?;
            (postcard::from_bytes(own_bytes).ok()?, after)
        };
        *bytes = &bytes[window.len() - after.len()..];
        Some(entry)
    }

    /// `None` at the last entry, and at the first that makes no sense.
    pub(super) fn read(&mut self, mut chunk: &[u8], sink: &mut impl FnMut(&Input)) -> Option<()> {
        while !chunk.is_empty() {
            let mut send = |program, events| sink(&Input::Program(ProgramId(program), events));
            let entry = self.take(&mut chunk)?;
            self.allowance.spend(allowance::cost(&entry))?;
            match entry {
                Entry::End => {
                    self.outcome.whole = true;
                    return None;
                }
                Entry::Header(_) | Entry::Settings { .. } => {}
                Entry::Unknown => self.outcome.skipped += 1,
                Entry::Signal { quantity, labels } => self.define(quantity, &labels)?,
                Entry::Sample { source, at, took, valid_for, success, readings: numbered } => {
                    let mut readings = Readings::default();
                    for (number, value) in numbered {
                        self.signals.get(number as usize)?.as_ref().inspect(|key| readings.put_number(key, value));
                    }
                    let (source, [took, valid_for]) =
                        (short(source)?.into(), [took, valid_for].map(Duration::from_nanos));
                    sink(&Input::Hardware(Sample { source, at, took, valid_for, success, readings }));
                }
                Entry::Owner(values) => {
                    self.owner = values
                        .into_iter()
                        .try_for_each(|value| short(value).map(drop))
                        .map(|()| Owner::from_values(values))?;
                }
                Entry::Started { program, app } => {
                    let app = AppId { name: short(app)?.into(), owner: std::mem::take(&mut self.owner) };
                    send(program, vec![Event::Started { app }]);
                }
                Entry::Probe { program, mut records } => {
                    let decoded = std::iter::from_fn(|| self.decoder.next_message(&mut records).transpose());
                    let paid = decoded.map(|record| self.allowance.spend(allowance::RECORD).and(record.ok()));
                    send(program, paid.map(|record| record.map(Event::Probe)).collect::<Option<_>>()?);
                }
                Entry::Frame { program, log, end, duration } => {
                    match FrameLog::ALL.iter().find(|own| own.name() == log) {
                        Some(&log) => {
                            send(program, vec![Event::Frame { log, end, duration: Duration::from_nanos(duration) }])
                        }
                        None => self.outcome.skipped += 1,
                    }
                }
                Entry::BusiestThreads(threads) => {
                    let thread = |(id, name, cpu)| {
                        Some(BusyThread { id, name: short(name)?.into(), cpu: Duration::from_nanos(cpu) })
                    };
                    self.busiest = threads.into_iter().take(ThreadUsage::BUSIEST).map(thread).collect::<Option<_>>()?;
                }
                Entry::Threads { program, since, at, process_cpu, run_queue, on_cpus } => {
                    let [process_cpu, run_queue] = [process_cpu, run_queue].map(Duration::from_nanos);
                    let on_cpus = on_cpus
                        .into_iter()
                        .take(MAX_CPUS)
                        .map(|(cpu, time)| (cpu, Duration::from_nanos(time)))
                        .collect();
                    let busiest = std::mem::take(&mut self.busiest);
                    let usage = ThreadUsage { since, at, process_cpu, run_queue, on_cpus, busiest };
                    send(program, vec![Event::Threads(usage)]);
                }
                Entry::Ended { program } => send(program, vec![Event::Ended]),
            }
        }
        Some(())
    }

    fn define(&mut self, quantity: &str, labels: &[&str]) -> Option<()> {
        let labels = labels.iter().map(|label| short(label).map(Box::from)).collect::<Option<Vec<_>>>()?;
        let definition = quantities::ALL.iter().find(|definition| definition.name == quantity);
        self.signals.push(definition.and_then(|definition| Key::from_parts(definition, &labels)));
        (self.signals.len() <= MAX_SIGNALS).then_some(())
    }
}

fn short(text: &str) -> Option<&str> {
    (text.len() <= MAX_LABEL_BYTES).then_some(text)
}
