//! A probe's bytes, through the decoder and both kinds of timeline, to a scrape and a report.
#![no_main]

use std::time::Duration;

use accel_exporter::metrics::{self, Format};
use accel_exporter::model::{Event, Input, ProgramId, Sample};
use accel_exporter::pipeline::Pipeline;
use accel_fuzz::{START, check_report, check_scrape, seed, seed_runs};
use accel_protocol::{Decoder, HEADER, Message, Record};

libfuzzer_sys::fuzz_target!(init: seed("protocol", seed_runs().map(stream_of)), |bytes: &[u8]| {
    let (mut decoder, mut rest) = (Decoder::default(), bytes);
    let mut records = std::iter::from_fn(|| decoder.next_message(&mut rest).ok().flatten());
    if let Some(Message::Record(Record::Hello { app, .. })) = records.next() {
        play(&[Event::Started { app: app.into() }].into_iter().chain(records.map(Event::Probe)).collect::<Vec<_>>());
    }
});

fn play(events: &[Event]) {
    let (live, whole, mut now) = (Pipeline::live(None), Pipeline::whole_run(None), START);
    for batch in events.chunks(64) {
        now = now + Duration::from_millis(500);
        for pipeline in [&live, &whole] {
            pipeline.add_events(ProgramId(1), batch);
            pipeline.add_sample(&Sample::stale_marker("clock".into(), now));
        }
    }
    let totals = live.with_timeline(|timeline| timeline.totals().clone());
    let write = move |format| {
        let totals = totals.clone();
        metrics::encode(format, move |encoder| metrics::workload::write(&totals, &[], encoder)).unwrap()
    };
    check_scrape(&write(Format::Text));
    write(Format::Protobuf);
    check_report(&live.subject(None).unwrap());
    check_report(&whole.finish());
}

fn stream_of(run: Vec<Input>) -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    for input in run {
        let Input::Program(_, events) = input else { continue };
        for event in events {
            match event {
                Event::Started { app } => Record::Hello { pid: 1, app: app.name.to_string() }.encode(&mut bytes),
                Event::Probe(record) => record.encode(&mut bytes),
                _ => {}
            }
        }
    }
    bytes
}
