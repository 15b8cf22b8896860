//! A recording, to its report and its trace. An input that is no file is taken for a chunk's entries and given the
//! header and the checksum that chance would never find.
#![no_main]

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use accel_exporter::model::{Input, WallClock};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::recording::{MAGIC, VERSION};
use accel_exporter::report::trace::Trace;
use accel_exporter::timeline::CommandSink;
use accel_fuzz::{check_report, seed, seed_runs};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

libfuzzer_sys::fuzz_target!(init: seed("recording", seed_runs().flat_map(file_and_entries)), |bytes: &[u8]| {
    let file = if bytes.starts_with(MAGIC) { bytes.to_vec() } else { file_of(bytes) };
    let trace = Mutex::new(Trace::new(io::sink()).unwrap());
    let commands: CommandSink = Arc::new(move |command| trace.lock().unwrap().add(command).unwrap());
    let frame_range = bytes.len().is_multiple_of(4).then(|| "st".into());
    if let Ok(subject) = Pipeline::replay_for(None, &file[..], None, frame_range, Some(commands)) {
        check_report(&subject);
    }
});

fn file_of(entries: &[u8]) -> Vec<u8> {
    let mut file = GzEncoder::new([MAGIC, &[VERSION]].concat(), Compression::none());
    file.write_all(entries).unwrap();
    file.finish().unwrap()
}

fn file_and_entries(run: Vec<Input>) -> [Vec<u8>; 2] {
    let (pipeline, mut file, mut entries) =
        (Pipeline::whole_run(None).starting(WallClock::now(), true), Vec::new(), Vec::new());
    run.iter().for_each(|input| pipeline.add(input));
    pipeline.finish();
    pipeline.take_recording().iter().for_each(|chunk| chunk.write_to(&mut file).unwrap());
    MultiGzDecoder::new(&file[MAGIC.len() + 1..]).read_to_end(&mut entries).unwrap();
    assert!(Pipeline::replay(&file_of(&entries)[..], None).unwrap().notes.is_empty(), "the format has moved on");
    [file, entries]
}
