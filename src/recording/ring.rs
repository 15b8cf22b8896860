//! The recent inputs, compressed in memory, from which any one program's past can be cut out as a recording.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};

use super::Header;
use super::reader::Entries;
use super::writer::{Chunk, Recorder};
use crate::limits::Limit;
use crate::model::{Event, Input, ProgramId, Sample, Time};

/// Leaves room within 16 MB for the compressor and the signals' numbers.
const USUAL_BYTES: usize = 15_000_000;
/// As far back as the live timeline can find an onset.
const AGE: Duration = Duration::from_secs(600);
/// Until then an ended program has been looked at.
const AGE_OF_ENDED: Duration = Duration::from_secs(120);
/// When room is short, it is kept only this long.
const SURELY_LOOKED_AT: Duration = Duration::from_secs(30);
const EXPIRY_PERIOD: Duration = Duration::from_secs(10);
/// Before compression. The hardware's are larger, since each names its signals anew.
const PROGRAM_SEGMENT_BYTES: usize = 32 << 10;
const HARDWARE_SEGMENT_BYTES: usize = 192 << 10;
/// For the containers around a stream or a segment.
const OVERHEAD_BYTES: usize = 256;
/// Every source has had its turn by then, so that a program's devices can be matched to the hardware.
const HARDWARE_LEAD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Ring<const MOST_BYTES: usize = USUAL_BYTES> {
    /// `None` is the hardware's.
    streams: BTreeMap<Option<ProgramId>, Stream>,
    /// Numbers the signals of the hardware's open segment.
    samples: Recorder,
    bytes: usize,
    /// The latest sample's time, and a nanosecond for each input since: it orders the inputs too.
    now: Time,
    expiry_due: Time,
}

#[derive(Clone, Default)]
struct Stream {
    /// Entries that later ones refer to. They stay for as long as the program.
    declarations: Vec<u8>,
    segments: VecDeque<Segment>,
    segment_bytes: usize,
    /// Pairs of a time and the entries of one input.
    open: Vec<u8>,
    newest: Time,
    dropped_to: Option<Time>,
    has_ended: bool,
}

#[derive(Clone)]
struct Segment {
    newest: Time,
    deflated: Arc<[u8]>,
}

impl<const MOST_BYTES: usize> Ring<MOST_BYTES> {
    pub fn add_sample(&mut self, sample: &Sample) {
        self.now = self.now.max(sample.at);
        if self.streams.get(&None).is_none_or(|hardware| hardware.open.is_empty()) {
            self.samples = Recorder::default();
        }
        self.samples.add_sample(sample);
        let entries = self.samples.take_entries();
        self.push(None, &entries, HARDWARE_SEGMENT_BYTES);
        if self.now >= self.expiry_due {
            self.expire();
        }
        self.make_room();
    }

    pub fn add_events(&mut self, program: ProgramId, events: &[Event]) {
        let (id, mut recorder) = (Some(program), Recorder::default());
        for group in events.chunk_by(|a, b| a.is_declaration() == b.is_declaration()) {
            if !self.streams.contains_key(&id) && !matches!(group[0], Event::Started { .. }) {
                continue;
            }
            recorder.add_events(program, group);
            let entries = recorder.take_entries();
            if group[0].is_declaration() {
                self.change(id, |stream| stream.declarations.extend(entries));
            } else {
                self.push(id, &entries, PROGRAM_SEGMENT_BYTES);
                self.change(id, |stream| stream.has_ended |= group.contains(&Event::Ended));
            }
        }
        self.make_room();
    }

    /// Quick: the work is left to [`Excerpt::record`].
    pub fn excerpt(&self, program: ProgramId) -> Option<Excerpt> {
        let hardware = self.streams.get(&None).cloned().unwrap_or_default();
        Some(Excerpt { program: self.streams.get(&Some(program))?.clone(), hardware })
    }

    fn push(&mut self, id: Option<ProgramId>, entries: &[u8], segment_bytes: usize) {
        self.now = self.now + Duration::from_nanos(1);
        let now = self.now;
        self.change(id, |stream| {
            postcard::to_io(&(now, entries), &mut stream.open).expect("a Vec takes every write");
            stream.newest = now;
            if stream.open.len() >= segment_bytes {
                stream.seal();
            }
        });
    }

    fn change(&mut self, id: Option<ProgramId>, change: impl FnOnce(&mut Stream)) {
        let before = self.streams.get(&id).map_or(0, Stream::bytes);
        let stream = self.streams.entry(id).or_default();
        change(stream);
        self.bytes = self.bytes + stream.bytes() - before;
    }

    fn expire(&mut self) {
        let now = self.now;
        self.expiry_due = now + EXPIRY_PERIOD;
        self.streams.retain(|_, stream| !stream.has_ended || now.since(stream.newest) < AGE_OF_ENDED);
        for stream in self.streams.values_mut() {
            while stream.segments.front().is_some_and(|oldest| now.since(oldest.newest) > AGE) {
                stream.drop_oldest();
            }
        }
        self.bytes = self.streams.values().map(Stream::bytes).sum();
    }

    /// Ended programs give way, and then the largest stream, so that a talkative program costs the others nothing.
    fn make_room(&mut self) {
        while self.bytes > MOST_BYTES {
            let Some((&id, largest)) = self.streams.iter().max_by_key(|(_, stream)| stream.bytes()) else { return };
            // Rather than all of a running program, which would never get its names back.
            let is_at_stake = largest.segments.is_empty() && largest.open.is_empty() && !largest.has_ended;
            let ended =
                self.streams.iter().filter(|(_, stream)| stream.has_ended).min_by_key(|(_, stream)| stream.newest);
            let ended = ended.filter(|(_, stream)| is_at_stake || self.now.since(stream.newest) > SURELY_LOOKED_AT);
            if let Some((&ended, _)) = ended {
                self.bytes -= self.streams.remove(&ended).map_or(0, |stream| stream.bytes());
            } else if largest.open.capacity() > largest.segment_bytes {
                self.change(id, Stream::seal);
            } else if !largest.segments.is_empty() {
                self.change(id, Stream::drop_oldest);
            } else {
                self.bytes -= self.streams.remove(&id).map_or(0, |stream| stream.bytes());
                Limit::IncidentBuffer.refuse(1);
            }
        }
    }
}

impl Stream {
    fn bytes(&self) -> usize {
        OVERHEAD_BYTES + self.declarations.capacity() + self.segment_bytes + self.open.capacity()
    }

    fn seal(&mut self) {
        let (open, mut deflated) = (std::mem::take(&mut self.open), Vec::new());
        DeflateEncoder::new(&open[..], Compression::new(2)).read_to_end(&mut deflated).expect("it is all in memory");
        self.segment_bytes += OVERHEAD_BYTES + deflated.len();
        self.segments.push_back(Segment { newest: self.newest, deflated: deflated.into() });
    }

    fn drop_oldest(&mut self) {
        if let Some(oldest) = self.segments.pop_front() {
            self.segment_bytes -= OVERHEAD_BYTES + oldest.deflated.len();
            self.dropped_to = Some(oldest.newest);
        }
    }

    /// Inflates one segment at a time.
    fn inputs(&self, from: Time) -> impl Iterator<Item = (Time, Input)> {
        let inflate = |segment: &Segment| {
            let mut pairs = Vec::new();
            DeflateDecoder::new(&segment.deflated[..]).read_to_end(&mut pairs).expect("it was deflated here");
            pairs
        };
        let decode = |pairs: Vec<u8>| {
            let (mut rest, mut entries, mut inputs) = (&pairs[..], Entries::of_our_own(), Vec::new());
            while let Ok(((at, bytes), after)) = postcard::take_from_bytes::<(Time, &[u8])>(rest) {
                entries.read(bytes, &mut |input| inputs.push((at, input.clone())));
                rest = after;
            }
            inputs
        };
        let sealed = self.segments.iter().filter(move |segment| segment.newest >= from).map(inflate);
        sealed.chain([self.open.clone()]).flat_map(decode).filter(move |(at, _)| *at >= from)
    }
}

/// All that the ring held of one program and of the hardware.
pub struct Excerpt {
    program: Stream,
    hardware: Stream,
}

impl Excerpt {
    /// What arrived since `from`, in the order in which it did.
    pub fn record(&self, from: Time, header: Header, frame_kernel: Option<&str>) -> io::Result<Recording> {
        let from = from.max(self.program.dropped_to.unwrap_or_default());
        let from = from.max(self.hardware.dropped_to.map_or(Time(0), |dropped_to| dropped_to + HARDWARE_LEAD));
        let mut recorder = Recorder::new(header, frame_kernel);
        let mut recording = Recording { head: recorder.take_chunks().remove(0), body: Vec::new() };
        let mut samples = self.hardware.inputs(from - HARDWARE_LEAD).peekable();
        let mut declarations = Some(&self.program.declarations);
        for (at, input) in self.program.inputs(from) {
            while let Some((_, sample)) = samples.next_if(|(sampled_at, _)| *sampled_at < at) {
                recording.add(&mut recorder, &sample)?;
            }
            if let Some(declarations) = declarations.take() {
                Entries::of_our_own().read(declarations, &mut |declaration| recorder.add(declaration));
            }
            recording.add(&mut recorder, &input)?;
        }
        samples.try_for_each(|(_, sample)| recording.add(&mut recorder, &sample))?;
        recorder.finish();
        recorder.take_chunks().iter().try_for_each(|chunk| chunk.write_to(&mut recording.body))?;
        Ok(recording)
    }
}

/// A whole file, in memory.
pub struct Recording {
    head: Chunk,
    body: Vec<u8>,
}

impl Recording {
    /// [`super::comment_of`] gives `comment` back. It must have no NUL.
    pub fn to_bytes(&self, comment: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.head.write_with_comment(Some(comment), &mut bytes)?;
        bytes.extend(&self.body);
        Ok(bytes)
    }

    fn add(&mut self, recorder: &mut Recorder, input: &Input) -> io::Result<()> {
        recorder.add(input);
        recorder.take_full_chunks().iter().try_for_each(|chunk| chunk.write_to(&mut self.body))
    }
}

#[cfg(test)]
mod tests {
    use accel_protocol::{OperationKind, Record};

    use super::*;
    use crate::model::WallClock;
    use crate::recording::Reader;

    const MOST_BYTES: usize = 300_000;

    fn events_of(ring: &Ring<MOST_BYTES>, program: ProgramId) -> Vec<Event> {
        let recording = ring.excerpt(program).unwrap().record(Time(0), Header::new(WallClock::now()), None).unwrap();
        let (bytes, mut all) = (recording.to_bytes("note").unwrap(), Vec::new());
        assert_eq!(crate::recording::comment_of(&bytes[..]).unwrap(), b"note");
        let outcome = Reader::open(&bytes[..]).unwrap().read(|input| match input {
            Input::Program(_, events) => all.extend(events.iter().cloned()),
            Input::Hardware(_) => {}
        });
        assert!(outcome.unwrap().whole);
        all
    }

    #[test]
    fn ended_programs_do_not_push_a_running_one_out() {
        let mut ring = Ring::default();
        let names = |count| {
            let name = |id| Record::Operation { id, device: 0, kind: OperationKind::Kernel("k".repeat(150)) }.into();
            Vec::from_iter([Event::Started { app: "app".into() }].into_iter().chain((0..count).map(name)))
        };
        ring.add_events(ProgramId(0), &names(400));
        for job in (1..50).map(ProgramId) {
            ring.add_events(job, &names(100));
            ring.add_events(job, &[Event::Ended]);
        }
        ring.add_events(ProgramId(0), &[Record::FrameMark { at: 1 }.into()]);
        assert_eq!(events_of(&ring, ProgramId(0)).len(), 402);
    }

    #[test]
    fn a_flood_loses_its_own_past_but_not_its_names_and_nothing_of_the_others() {
        let (mut ring, mut random) = (Ring::default(), fastrand::Rng::with_seed(1));
        let start = [
            Event::Started { app: "app".into() },
            Record::Operation { id: 0, device: 0, kind: OperationKind::Kernel("blur".into()) }.into(),
            Record::FrameMark { at: 1 }.into(),
        ];
        let [quiet, loud] = [ProgramId(1), ProgramId(2)];
        [quiet, loud].into_iter().for_each(|program| ring.add_events(program, &start));
        let mut last = Vec::new();
        // Twice as much as fits, and it cannot be compressed.
        for _ in 0..24 {
            let noise = |_| Record::Host { at: random.u64(..), waiting: random.u64(..), cpu: random.u64(..) }.into();
            last = (0..1000).map(noise).collect();
            ring.add_events(loud, &last);
            let held = |stream: &Stream| {
                stream.open.capacity() + stream.segments.iter().map(|segment| segment.deflated.len()).sum::<usize>()
            };
            assert!(ring.streams.values().map(held).sum::<usize>() <= MOST_BYTES);
        }
        assert_eq!(events_of(&ring, quiet), start);
        let kept = events_of(&ring, loud);
        assert!(kept.starts_with(&start[..2]) && kept[2] != start[2] && kept.ends_with(&last));
    }
}
