//! Writes tracks, slices and counters as Perfetto's packets, one at a time.

use std::io::{self, Write};

use foldhash::HashMap;
use prost::Message;

use super::packets::{self, CounterDescriptor, DebugAnnotation, InternedData, InternedName, TrackDescriptor};
use super::packets::{TracePacket, TrackEvent, Value};
use crate::model::{Span, Time};
use crate::report::text::printable;

/// Any will do, but without one Perfetto drops every event in silence.
const SEQUENCE: u32 = 1;

#[derive(Clone, Copy)]
pub struct TrackId(u64);

impl TrackId {
    pub const ROOT: Self = Self(0);
}

pub type Arguments = Vec<(&'static str, Value)>;

pub struct Writer<W> {
    pub out: W,
    tracks: u64,
    /// Each is written once, and then known by its number.
    names: HashMap<String, u64>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = Self { out, tracks: 0, names: HashMap::default() };
        writer.packet(TracePacket { sequence_flags: packets::INCREMENTAL_STATE_CLEARED, ..Default::default() })?;
        Ok(writer)
    }

    pub fn track(&mut self, parent: TrackId, name: &str, description: &str) -> io::Result<TrackId> {
        self.describe(parent, name, TrackDescriptor { description: description.into(), ..Default::default() })
    }

    pub fn counter(
        &mut self,
        parent: TrackId,
        name: &str,
        unit: &str,
        values: impl Iterator<Item = (Time, f64)>,
    ) -> io::Result<()> {
        let counter = Some(CounterDescriptor { unit_name: unit.into() });
        let track = self.describe(parent, name, TrackDescriptor { counter, ..Default::default() })?;
        for (at, value) in values {
            self.event(
                track,
                at,
                packets::COUNTER,
                TrackEvent { double_counter_value: Some(value), ..Default::default() },
            )?;
        }
        Ok(())
    }

    /// It must not overlap another of its track: Perfetto would swap their ends, and say nothing.
    pub fn slice(&mut self, track: TrackId, span: Span, name: &str, arguments: Arguments) -> io::Result<()> {
        let begin = self.named(name, arguments)?;
        self.event(track, span.start, packets::SLICE_BEGIN, begin)?;
        self.event(track, span.end, packets::SLICE_END, TrackEvent::default())
    }

    pub fn instant(&mut self, track: TrackId, at: Time, name: &str, arguments: Arguments) -> io::Result<()> {
        let event = self.named(name, arguments)?;
        self.event(track, at, packets::INSTANT, event)
    }

    fn describe(&mut self, parent: TrackId, name: &str, rest: TrackDescriptor) -> io::Result<TrackId> {
        self.tracks += 1;
        let track = TrackDescriptor { uuid: self.tracks, name: printable(name), parent_uuid: parent.0, ..rest };
        self.packet(TracePacket { track_descriptor: Some(track), ..Default::default() })?;
        Ok(TrackId(self.tracks))
    }

    fn named(&mut self, name: &str, arguments: Arguments) -> io::Result<TrackEvent> {
        let annotation = |(name, value)| Ok(DebugAnnotation { name_iid: self.intern(name)?, value: Some(value) });
        let debug_annotations = arguments.into_iter().map(annotation).collect::<io::Result<_>>()?;
        Ok(TrackEvent { name_iid: self.intern(name)?, debug_annotations, ..Default::default() })
    }

    fn intern(&mut self, name: &str) -> io::Result<u64> {
        if let Some(&known) = self.names.get(name) {
            return Ok(known);
        }
        let iid = self.names.len() as u64 + 1;
        self.names.insert(name.into(), iid);
        let entry = Some(InternedName { iid, name: printable(name) });
        let interned_data = Some(InternedData { event_name: entry.clone(), debug_annotation_name: entry });
        self.packet(TracePacket { interned_data, ..Default::default() }).map(|()| iid)
    }

    fn event(&mut self, track: TrackId, at: Time, kind: u32, rest: TrackEvent) -> io::Result<()> {
        let track_event = Some(TrackEvent { r#type: kind, track_uuid: track.0, ..rest });
        self.packet(TracePacket { timestamp: Some(at.0), track_event, ..Default::default() })
    }

    fn packet(&mut self, packet: TracePacket) -> io::Result<()> {
        let packet = Some(TracePacket { trusted_packet_sequence_id: SEQUENCE, ..packet });
        self.out.write_all(&packets::Trace { packet }.encode_to_vec())
    }
}
