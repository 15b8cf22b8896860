//! Makes a recording in memory, chunk by chunk, so that whoever feeds it never waits for a disk.

use std::io::{self, Write};

use flate2::{Compression, GzBuilder};
use foldhash::HashMap;

use super::format::{Entry, Header, MAGIC, VERSION};
use crate::model::{Event, Input, Key, ProgramId, Sample, ThreadUsage, nanoseconds};

const CHUNK_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Recorder {
    signals: HashMap<Key, u32>,
    open: Vec<u8>,
    sealed: Vec<Vec<u8>>,
    begun: bool,
}

/// A piece of the file, not yet compressed.
pub struct Chunk {
    is_first: bool,
    entries: Vec<u8>,
}

impl Recorder {
    pub fn new(header: Header, frame_kernel: Option<&str>) -> Self {
        let mut recorder = Self::default();
        recorder.push(&Entry::Header(header));
        recorder.push(&Entry::Settings { frame_kernel });
        recorder
    }

    pub(super) fn add(&mut self, input: &Input) {
        match input {
            Input::Hardware(sample) => self.add_sample(sample),
            Input::Program(program, events) => self.add_events(*program, events),
        }
    }

    pub fn add_sample(&mut self, sample: &Sample) {
        let readings =
            sample.readings.as_slice().iter().map(|reading| (self.number_of(&reading.key), reading.value)).collect();
        let (took, valid_for) = (nanoseconds(sample.took), nanoseconds(sample.valid_for));
        self.push(&Entry::Sample {
            source: &sample.source,
            at: sample.at,
            took,
            valid_for,
            success: sample.success,
            readings,
        });
    }

    pub fn add_events(&mut self, ProgramId(program): ProgramId, events: &[Event]) {
        let mut records = Vec::new();
        for (index, event) in events.iter().enumerate() {
            match event {
                Event::Probe(record) => {
                    record.encode(&mut records);
                    if records.len() >= CHUNK_BYTES || !matches!(events.get(index + 1), Some(Event::Probe(_))) {
                        self.push(&Entry::Probe { program, records: &std::mem::take(&mut records) });
                    }
                }
                Event::Started { app } => {
                    if app.owner.is_known() {
                        self.push(&Entry::Owner(app.owner.values()));
                    }
                    self.push(&Entry::Started { program, app: &app.name });
                }
                &Event::Frame { log, end, duration } => {
                    self.push(&Entry::Frame { program, log: log.name(), end, duration: nanoseconds(duration) });
                }
                Event::Threads(usage) => self.add_threads(program, usage),
                Event::Ended => self.push(&Entry::Ended { program }),
            }
        }
    }

    /// What has been added since the last call.
    pub fn take_chunks(&mut self) -> Vec<Chunk> {
        self.seal();
        self.take_full_chunks()
    }

    /// The same, as bare entries.
    pub(super) fn take_entries(&mut self) -> Vec<u8> {
        self.seal();
        std::mem::take(&mut self.sealed).concat()
    }

    pub(super) fn take_full_chunks(&mut self) -> Vec<Chunk> {
        let chunk = |entries| Chunk { is_first: !std::mem::replace(&mut self.begun, true), entries };
        std::mem::take(&mut self.sealed).into_iter().map(chunk).collect()
    }

    /// A reader stops here, whatever is added later.
    pub fn finish(&mut self) {
        self.push(&Entry::End);
    }

    fn add_threads(&mut self, program: u64, usage: &ThreadUsage) {
        let busiest = usage.busiest.iter().map(|thread| (thread.id, &*thread.name, nanoseconds(thread.cpu)));
        self.push(&Entry::BusiestThreads(busiest.collect()));
        self.push(&Entry::Threads {
            program,
            since: usage.since,
            at: usage.at,
            process_cpu: nanoseconds(usage.process_cpu),
            run_queue: nanoseconds(usage.run_queue),
            on_cpus: usage.on_cpus.iter().map(|&(cpu, time)| (cpu, nanoseconds(time))).collect(),
        });
    }

    fn number_of(&mut self, key: &Key) -> u32 {
        if let Some(&number) = self.signals.get(key) {
            return number;
        }
        self.push(&Entry::Signal { quantity: key.definition().name, labels: key.parts().collect() });
        let number = self.signals.len() as u32;
        self.signals.insert(key.clone(), number);
        number
    }

    fn push(&mut self, entry: &Entry) {
        postcard::to_stdvec(entry)
            .and_then(|bytes| postcard::to_io(&bytes, &mut self.open))
            .expect("entries have known lengths, and a Vec takes every write");
        if self.open.len() >= CHUNK_BYTES {
            self.seal();
        }
    }

    fn seal(&mut self) {
        if !self.open.is_empty() {
            self.sealed.push(std::mem::take(&mut self.open));
        }
    }
}

impl Chunk {
    pub fn write_to(&self, file: &mut impl Write) -> io::Result<()> {
        self.write_with_comment(None, file)
    }

    pub(super) fn write_with_comment(&self, comment: Option<&str>, file: &mut impl Write) -> io::Result<()> {
        let header = if self.is_first { [MAGIC, &[VERSION]].concat() } else { Vec::new() };
        let builder = comment.into_iter().fold(GzBuilder::new(), GzBuilder::comment);
        let mut member = builder.write(header, Compression::new(2));
        member.write_all(&self.entries)?;
        file.write_all(&member.finish()?)
    }
}
