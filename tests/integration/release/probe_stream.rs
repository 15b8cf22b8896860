//! A version 1 probe's bytes, with every kind of record.

use accel_protocol::{Decoder, HEADER};

use super::series::identity;
use super::{assert_kept_once_settled, is_to_be_pinned, protocol_user};
use crate::support::{Client, FixtureHost, Series, released, rounded};

const STREAM: &str = "probe-stream.bin";

fn encoded() -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    protocol_user::records().iter().for_each(|record| record.encode(&mut bytes));
    bytes
}

fn stream() -> Vec<u8> {
    if is_to_be_pinned(STREAM) {
        std::fs::write(released(STREAM), encoded()).unwrap();
    }
    std::fs::read(released(STREAM)).unwrap()
}

#[test]
fn the_same_records_are_the_same_bytes() {
    let stream = stream();
    assert!(encoded() == stream, "a released exporter would read these records differently");
    let (mut decoder, mut rest) = (Decoder::default(), stream.as_slice());
    let decoded: Vec<_> = std::iter::from_fn(|| decoder.decode(&mut rest).unwrap()).collect();
    assert_eq!((decoded, rest.len()), (protocol_user::records(), 0));
}

fn is_pinned(series: &Series) -> bool {
    let has = |label: &str, value: &str| series.labels.get(label).is_some_and(|own| own == value);
    match series.name.as_str() {
        "accel_device_info" | "accel_temperature_celsius" | "accel_probe_lost_records_total" => true,
        // One histogram of each family shows its bounds.
        name if name.ends_with("_bucket") => {
            has("kernel", "blur") || has("direction", "read") || has("throttle", "none")
        }
        name => series.labels.contains_key("app") && name != "accel_slowdown_seconds",
    }
}

#[test]
fn the_same_bytes_give_the_same_series() {
    let host = FixtureHost::new("");
    let server = host.serve();
    Client::connect(&server.probe_address).write(&stream()).unwrap();
    assert_kept_once_settled("probe-stream.txt", || {
        let pinned = server.scrape().series.into_iter().filter(is_pinned);
        pinned.map(|series| format!("{} {}", identity(&series), rounded(series.value))).collect()
    });
}
