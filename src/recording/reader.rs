//! Reads a recording of any released format.

use std::io::{BufRead, Read};
use std::sync::mpsc;
use std::time::Duration;

use accel_protocol::Decoder;
use anyhow::{Context, ensure};
use flate2::bufread::GzDecoder;

use super::format::{Entry, Header, MAGIC, VERSION};
use crate::model::{Event, FrameLog, Input, Key, ProgramId, Readings, Sample, ThreadUsage, quantities};

/// The writer's chunks stay near 1 MB.
const MAX_CHUNK_BYTES: u64 = 8 << 20;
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
        let chunk = inflate(&mut file).unwrap_or_default();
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

    pub fn read(self, mut sink: impl FnMut(&Input)) -> ReadSummary {
        let Self { mut file, rest, mut entries, .. } = self;
        // Inflating is a fifth of the work, and can run beside the rest.
        std::thread::scope(|scope| {
            let (sender, chunks) = mpsc::sync_channel(8);
            scope.spawn(move || std::iter::from_fn(|| inflate(&mut file)).try_for_each(|chunk| sender.send(chunk)));
            [rest].into_iter().chain(chunks).try_for_each(|chunk| entries.read(&chunk, &mut sink));
        });
        entries.outcome
    }
}

/// `None` at the end of the file, and at a member that is cut short, damaged or too large.
fn inflate(file: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut chunk = Vec::new();
    let size = GzDecoder::new(file).take(MAX_CHUNK_BYTES).read_to_end(&mut chunk).ok()?;
    (1..MAX_CHUNK_BYTES).contains(&(size as u64)).then_some(chunk)
}

#[derive(Default)]
struct Entries {
    version: u8,
    /// `None` for a quantity that only a later release knows.
    signals: Vec<Option<Key>>,
    decoder: Decoder,
    outcome: ReadSummary,
}

impl Entries {
    fn take<'a>(&self, bytes: &mut &'a [u8]) -> Option<Entry<'a>> {
        let entry;
        if self.version == 1 {
            (entry, *bytes) = postcard::take_from_bytes(bytes).ok()?;
            return Some(entry).filter(|entry| !matches!(entry, Entry::Header(_) | Entry::Unknown));
        }
        let own_bytes;
        (own_bytes, *bytes) = postcard::take_from_bytes(bytes).ok()?;
        postcard::from_bytes(own_bytes).ok()
    }

    /// `None` at the last entry, and at the first that makes no sense.
    fn read(&mut self, mut chunk: &[u8], sink: &mut impl FnMut(&Input)) -> Option<()> {
        while !chunk.is_empty() {
            let mut send = |program, events| sink(&Input::Program(ProgramId(program), events));
            match self.take(&mut chunk)? {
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
                Entry::Started { program, app } => send(program, vec![Event::Started { app: short(app)?.into() }]),
                Entry::Probe { program, mut records } => {
                    let decoded = std::iter::from_fn(|| self.decoder.decode(&mut records).transpose());
                    send(program, decoded.map(|record| record.ok().map(Event::Probe)).collect::<Option<_>>()?);
                }
                Entry::Frame { program, log, end, duration } => {
                    match FrameLog::ALL.iter().find(|own| own.name() == log) {
                        Some(&log) => {
                            send(program, vec![Event::Frame { log, end, duration: Duration::from_nanos(duration) }])
                        }
                        None => self.outcome.skipped += 1,
                    }
                }
                Entry::Threads { program, since, at, process_cpu, run_queue, on_cpus } => {
                    let [process_cpu, run_queue] = [process_cpu, run_queue].map(Duration::from_nanos);
                    let on_cpus = on_cpus
                        .into_iter()
                        .take(MAX_CPUS)
                        .map(|(cpu, time)| (cpu, Duration::from_nanos(time)))
                        .collect();
                    send(program, vec![Event::Threads(ThreadUsage { since, at, process_cpu, run_queue, on_cpus })]);
                }
                Entry::Ended { program } => send(program, vec![Event::Ended]),
            }
        }
        Some(())
    }

    fn define(&mut self, quantity: &str, labels: &[&str]) -> Option<()> {
        let labels = labels.iter().map(|label| short(label).map(Box::from)).collect::<Option<_>>()?;
        let definition = quantities::ALL.iter().find(|definition| definition.name == quantity);
        self.signals.push(definition.and_then(|definition| Key::from_parts(definition, labels)));
        (self.signals.len() <= MAX_SIGNALS).then_some(())
    }
}

fn short(text: &str) -> Option<&str> {
    (text.len() <= MAX_LABEL_BYTES).then_some(text)
}
