use accel_protocol::{
    DecodeError, Decoder, DeviceKind, Direction, HEADER, LossReason, MAX_NAME_BYTES, MAX_RECORD_BYTES, Message,
    OperationKind, PciAddress, Record, shorten,
};
use fastrand::Rng;

fn stream(records: &[Record]) -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    records.iter().for_each(|record| record.encode(&mut bytes));
    bytes
}

/// Feeds the decoder as a socket would, `chunk` bytes at a time.
fn decode(bytes: &[u8], chunk: usize) -> Result<Vec<Record>, DecodeError> {
    let (mut decoder, mut buffer, mut records) = (Decoder::default(), Vec::new(), Vec::new());
    for piece in bytes.chunks(chunk) {
        buffer.extend_from_slice(piece);
        let mut input = buffer.as_slice();
        while let Some(record) = decoder.decode(&mut input)? {
            records.push(record);
        }
        assert!(input.len() < MAX_RECORD_BYTES);
        buffer = input.to_vec();
    }
    Ok(records)
}

fn after_header(bytes: &[u8]) -> Result<Vec<Record>, DecodeError> {
    decode(&[HEADER, bytes].concat(), 1)
}

fn number(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u32(..64)
}

fn name(rng: &mut Rng) -> String {
    shorten(&(0..rng.usize(..120)).map(|_| rng.char(..)).collect::<String>()).into_owned()
}

fn any_record(rng: &mut Rng) -> Record {
    let (id, at, work) = (number(rng) as u32, number(rng), number(rng));
    let mut optional = || rng.bool().then(|| number(rng));
    let (wait, duration, device_start) = (optional(), optional(), optional());
    match rng.u8(..10) {
        0 => Record::Hello { pid: id, app: name(rng) },
        1 => {
            let pci = rng.bool().then(|| PciAddress { domain: id, bus: rng.u8(..), device: 31, function: 7 });
            Record::Device { id, name: name(rng), vendor: name(rng), kind: DeviceKind::Fpga, pci }
        }
        2 => Record::Operation { id, device: rng.u32(..), kind: OperationKind::Kernel(name(rng)) },
        3 => Record::Operation { id, device: 0, kind: OperationKind::Transfer(Direction::Migrate) },
        4 => Record::Launches { operation: id, at, exact: rng.bool(), count: number(rng), work },
        5 => Record::Timing { operation: id, enqueued_at: at, wait, duration, device_start, weight: rng.u32(..), work },
        6 => Record::Host { at, waiting: work, cpu: number(rng) },
        7 => Record::FrameMark { at },
        8 => Record::Temperature { device: id, millicelsius: rng.i32(..) },
        _ => Record::Losses { reason: rng.choice(LossReason::ALL).unwrap(), count: work },
    }
}

#[test]
fn records_survive_any_split() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let records: Vec<_> = (0..20).map(|_| any_record(&mut rng)).collect();
        assert_eq!(decode(&stream(&records), rng.usize(1..300)), Ok(records));
    }
}

#[test]
fn damaged_streams_decode_alike_however_they_are_split() {
    let mut rng = Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut bytes = stream(&(0..5).map(|_| any_record(&mut rng)).collect::<Vec<_>>());
        for _ in 0..3 {
            let position = rng.usize(HEADER.len()..bytes.len());
            bytes[position] = rng.u8(..);
        }
        let whole = decode(&bytes, bytes.len());
        assert_eq!(decode(&bytes, rng.usize(1..20)), whole);
        refused += usize::from(whole.is_err());
    }
    assert!((1..2000).contains(&refused));
}

/// Released probes send these bytes: never change them.
#[test]
fn version_one_is_frozen() {
    let pci = Some(PciAddress { domain: 0, bus: 0x3b, device: 1, function: 2 });
    let (wait, duration, device_start) = (None, Some(5), Some(6));
    let frozen: [(Record, &[u8]); 10] = [
        (Record::Hello { pid: 300, app: "cam".into() }, b"\x01\x06\xac\x02\x03cam"),
        (
            Record::Device { id: 1, name: "G".into(), vendor: "V".into(), kind: DeviceKind::Gpu, pci },
            b"\x02\x0b\x01\x01G\x01V\x01\x01\x00\x3b\x01\x02",
        ),
        (Record::Operation { id: 2, device: 1, kind: OperationKind::Kernel("k".into()) }, b"\x03\x05\x02\x01\x00\x01k"),
        (
            Record::Operation { id: 3, device: 1, kind: OperationKind::Transfer(Direction::Map) },
            b"\x03\x04\x03\x01\x01\x04",
        ),
        (Record::Launches { operation: 2, at: 9, exact: true, count: 4, work: 64 }, b"\x04\x05\x02\x09\x01\x04\x40"),
        (
            Record::Timing { operation: 2, enqueued_at: 9, wait, duration, device_start, weight: 7, work: 8 },
            b"\x05\x09\x02\x09\x00\x01\x05\x01\x06\x07\x08",
        ),
        (Record::Host { at: 1, waiting: 2, cpu: 3 }, b"\x06\x03\x01\x02\x03"),
        (Record::FrameMark { at: 128 }, b"\x07\x02\x80\x01"),
        (Record::Temperature { device: 1, millicelsius: -2 }, b"\x08\x02\x01\x03"),
        (Record::Losses { reason: LossReason::BadTimestamp, count: 5 }, b"\x09\x02\x02\x05"),
    ];
    assert_eq!(HEADER, b"ACCELPR\x01");
    for (record, bytes) in frozen {
        assert_eq!(&stream(std::slice::from_ref(&record))[HEADER.len()..], bytes, "{record:?}");
        assert_eq!(after_header(bytes), Ok(vec![record]));
    }
}

#[test]
fn what_a_later_version_adds_is_skipped() {
    let (unknown_tag, unknown_reason, extra_field) = (b"\x63\x02ab", b"\x09\x02\x7f\x01", b"\x07\x02\x05\x2a");
    let bytes = [*unknown_tag, *unknown_reason, *extra_field].concat();
    assert_eq!(after_header(&bytes), Ok(vec![Record::FrameMark { at: 5 }]));
}

#[test]
fn bad_streams_are_refused_without_waiting_for_more() {
    assert_eq!(decode(b"G", 1), Err(DecodeError::NotAProbe));
    assert_eq!(decode(b"ACCELPR\x02", 1), Err(DecodeError::UnsupportedVersion(2)));
    assert_eq!(after_header(b"\x07\xff\xff"), Err(DecodeError::RecordTooLong));
    assert_eq!(after_header(b"\x01\x03\x01\xff\x01"), Err(DecodeError::NameTooLong));
    assert_eq!(after_header(b"\x01\x03\x01\x01\xff"), Err(DecodeError::Malformed));
    assert_eq!(after_header(b"\x07\x00"), Err(DecodeError::Malformed));
    assert_eq!(after_header(b"\x07\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), Err(DecodeError::Malformed));
}

#[test]
fn long_names_are_cut_and_stay_distinct() {
    let [first, second] = ["a", "b"].map(|end| shorten(&("é".repeat(400) + end)).into_owned());
    assert_ne!(first, second);
    assert!(first.len() <= MAX_NAME_BYTES && first.starts_with("éé"));
    assert_eq!(shorten(&first), first);
}

#[test]
fn later_records_are_messages_and_pass_the_first_decoder_by() {
    let (mark, mut bytes) = (Record::FrameMark { at: 1 }, HEADER.to_vec());
    let messages = [
        Message::Compilation { at: 2, duration: 3 },
        mark.clone().into(),
        Message::SubmitterCpu { cpu: 4 },
        Message::Present { at: 5, vsync: true },
    ];
    messages.iter().for_each(|message| message.encode(&mut bytes));
    assert_eq!(&bytes[HEADER.len()..], b"\x0a\x02\x02\x03\x07\x01\x01\x0b\x01\x04\x18\x02\x05\x01");
    let (mut decoder, mut rest) = (Decoder::default(), &bytes[..]);
    assert_eq!(std::iter::from_fn(|| decoder.next_message(&mut rest).unwrap()).collect::<Vec<_>>(), messages);
    assert_eq!(decode(&bytes, 1), Ok(vec![mark]));
}

#[test]
fn a_timing_on_a_queue_is_a_plain_one_to_the_first_decoder() {
    let (wait, duration, device_start) = (None, Some(3), None);
    let timing = Record::Timing { operation: 1, enqueued_at: 2, wait, duration, device_start, weight: 4, work: 5 };
    let (messages, mut bytes) =
        ([Message::OnQueue { timing: timing.clone(), queue: 6 }, timing.clone().into()], HEADER.to_vec());
    messages.iter().for_each(|message| message.encode(&mut bytes));
    assert!(bytes[HEADER.len()..].starts_with(b"\x05\x09\x01\x02\x00\x01\x03\x00\x04\x05\x06"));
    let (mut decoder, mut rest) = (Decoder::default(), &bytes[..]);
    assert_eq!(std::iter::from_fn(|| decoder.next_message(&mut rest).unwrap()).collect::<Vec<_>>(), messages);
    assert_eq!(decode(&bytes, 1), Ok(vec![timing; 2]));
}
