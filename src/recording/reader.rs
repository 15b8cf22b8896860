//! Plays a recording into a timeline.

use std::io::{BufRead, Read};
use std::sync::mpsc;
use std::time::Duration;

use accel_protocol::{Decoder, HEADER};
use anyhow::{Context, ensure};
use flate2::bufread::GzDecoder;

use super::{Entry, MAGIC, VERSION};
use crate::model::{Event, FrameLog, Key, ProgramId, Readings, Sample, ThreadUsage, quantities};
use crate::timeline::Timeline;

/// The writer's chunks stay near 1 MB.
const MAX_CHUNK_BYTES: u64 = 8 << 20;
const MAX_SIGNALS: usize = 200_000;
const MAX_LABEL_BYTES: usize = 1024;

pub struct Replay {
    pub timeline: Timeline,
    /// False if the file was cut short or damaged; the timeline then has all that came before.
    pub whole: bool,
}

/// `frame_kernel` overrides the one that the run was given.
pub fn replay(mut file: impl BufRead + Send, frame_kernel: Option<&str>) -> anyhow::Result<Replay> {
    let mut header = [0; MAGIC.len() + 1];
    file.read_exact(&mut header).context("the recording ends within its header")?;
    ensure!(header.starts_with(MAGIC), "this is not a recording");
    let version = header[MAGIC.len()];
    ensure!(
        version == VERSION,
        "this recording has format {version}, and this accel-exporter reads up to {VERSION}; upgrade it"
    );
    let mut player = Player { timeline: None, frame_kernel, signals: Vec::new(), decoder: Decoder::default() };
    player.decoder.decode(&mut &HEADER[..])?;
    // Inflating is a fifth of the work, and can run beside the rest.
    let whole = std::thread::scope(|scope| {
        let (sender, chunks) = mpsc::sync_channel(8);
        scope.spawn(move || std::iter::from_fn(|| inflate(&mut file)).try_for_each(|chunk| sender.send(chunk)));
        let ending =
            chunks.into_iter().map(|chunk| player.play(&chunk)).find(|progress| *progress != Some(Progress::More));
        ending == Some(Some(Progress::End))
    });
    let timeline = player.timeline.context("the recording was cut short or damaged before its first reading")?;
    Ok(Replay { timeline, whole })
}

/// `None` at the end of the file, and at a member that is cut short, damaged or too large.
fn inflate(file: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut chunk = Vec::new();
    let size = GzDecoder::new(file).take(MAX_CHUNK_BYTES).read_to_end(&mut chunk).ok()?;
    (1..MAX_CHUNK_BYTES).contains(&(size as u64)).then_some(chunk)
}

#[derive(PartialEq)]
enum Progress {
    More,
    End,
}

struct Player<'a> {
    timeline: Option<Timeline>,
    frame_kernel: Option<&'a str>,
    /// `None` for a quantity that only a later release knows.
    signals: Vec<Option<Key>>,
    decoder: Decoder,
}

impl Player<'_> {
    /// `None` at the first thing that makes no sense.
    fn play(&mut self, mut chunk: &[u8]) -> Option<Progress> {
        while !chunk.is_empty() {
            let entry;
            (entry, chunk) = postcard::take_from_bytes::<Entry>(chunk).ok()?;
            let (program, events) = match entry {
                Entry::End => return Some(Progress::End),
                Entry::Settings { frame_kernel } => {
                    self.timeline.get_or_insert_with(|| {
                        Timeline::whole_run(self.frame_kernel.or(frame_kernel).map(String::from))
                    });
                    continue;
                }
                Entry::Signal { quantity, labels } => {
                    self.define(quantity, &labels)?;
                    continue;
                }
                Entry::Sample { source, at, took, valid_for, success, readings: numbered } => {
                    let mut readings = Readings::default();
                    for (number, value) in numbered {
                        self.signals.get(number as usize)?.as_ref().inspect(|key| readings.put_number(key, value));
                    }
                    let (source, [took, valid_for]) =
                        (short(source)?.into(), [took, valid_for].map(Duration::from_nanos));
                    self.timeline.as_mut()?.add_sample(&Sample { source, at, took, valid_for, success, readings });
                    continue;
                }
                Entry::Started { program, app } => (program, vec![Event::Started { app: short(app)?.into() }]),
                Entry::Probe { program, mut records } => {
                    let decoded = std::iter::from_fn(|| self.decoder.decode(&mut records).transpose());
                    (program, decoded.map(|record| record.ok().map(Event::Probe)).collect::<Option<_>>()?)
                }
                Entry::Frame { program, log, end, duration } => {
                    let log = FrameLog::ALL.into_iter().find(|known| known.name() == log)?;
                    (program, vec![Event::Frame { log, end, duration: Duration::from_nanos(duration) }])
                }
                Entry::Threads { program, since, at, process_cpu, run_queue, on_cpus } => {
                    let [process_cpu, run_queue] = [process_cpu, run_queue].map(Duration::from_nanos);
                    let on_cpus =
                        on_cpus.into_iter().take(1024).map(|(cpu, time)| (cpu, Duration::from_nanos(time))).collect();
                    (program, vec![Event::Threads(ThreadUsage { since, at, process_cpu, run_queue, on_cpus })])
                }
                Entry::Ended { program } => (program, vec![Event::Ended]),
            };
            self.timeline.as_mut()?.add_events(ProgramId(program), &events);
        }
        Some(Progress::More)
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
