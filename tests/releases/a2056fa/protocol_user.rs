//! Code written against the released `accel-protocol`. It names every public item, builds every type with literals and
//! matches every enum with no wildcard, so it stops compiling when any user's code would.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::fmt::Debug;
use std::net::SocketAddr;
use std::path::PathBuf;

use accel_protocol::{
    Address, AddressError, Budget, DEFAULT_ADDRESS, DecodeError, Decoder, DeviceKind, Direction, HEADER, LossReason,
    MAX_NAME_BYTES, MAX_RECORD_BYTES, OperationKind, PciAddress, Record, env, shorten,
};

const MILLISECOND: u64 = 1_000_000;
const PCI: PciAddress = PciAddress { domain: 0x1_0000_u32, bus: 0x3b_u8, device: 2_u8, function: 1_u8 };

/// Twelve marked frames of 20 ms. The first has a command on each device and a transfer in each direction.
pub fn records() -> Vec<Record> {
    let mut records = vec![Record::Hello { pid: u32::MAX, app: String::from("caméra") }];
    let kinds = [DeviceKind::Gpu, DeviceKind::Cpu, DeviceKind::Fpga, DeviceKind::Accelerator];
    for (id, kind) in (0_u32..).zip(kinds) {
        let (name, vendor) = (format!("Test {}", kind.name()), String::from("Test"));
        records.push(Record::Device { id, name, vendor, kind, pci: (id == 0).then_some(PCI) });
    }
    // The last name is shortened, and its record needs two bytes for its length.
    let names = ["blur", "on_cpu", "on_fpga", &shorten(&"long".repeat(60))].map(String::from);
    let kernels = (0_u32..).zip(names.map(OperationKind::Kernel));
    let transfers = Direction::ALL.map(|direction| (0, OperationKind::Transfer(direction)));
    for (id, (device, kind)) in (0_u32..).zip(kernels.chain(transfers)) {
        records.push(Record::Operation { id, device, kind });
    }
    let start_of = |frame: u64| (1000 + 20 * frame) * MILLISECOND;
    records.push(Record::Host { at: start_of(0), waiting: 0, cpu: 0 });
    for frame in 0..12 {
        records.push(Record::FrameMark { at: start_of(frame) });
        records.extend(command(0, start_of(frame) + MILLISECOND, 4 * MILLISECOND + 10_000 * frame));
        for operation in (1..11).filter(|_| frame == 0) {
            let number = u64::from(operation);
            records.extend(command(operation, start_of(0) + (5 + number) * MILLISECOND, 30_000 * number));
        }
        records.push(Record::Host { at: start_of(frame + 1), waiting: 8 * MILLISECOND, cpu: 11 * MILLISECOND });
    }
    let at = start_of(12);
    let sampled = |wait, duration, weight: u32| Record::Timing {
        operation: 2,
        enqueued_at: at + 1,
        wait,
        duration,
        device_start: None,
        weight,
        work: 1,
    };
    records.extend([
        Record::FrameMark { at },
        Record::Launches { operation: 2, at: at + 1, exact: false, count: 9_u64, work: 9 },
        sampled(None, Some(70_000), 8),
        sampled(Some(3_000), None, 1),
        Record::Temperature { device: 0_u32, millicelsius: 61_500_i32 },
        Record::Temperature { device: 2, millicelsius: -12_250 },
    ]);
    records.extend((1_u64..).zip(LossReason::ALL).map(|(count, reason)| Record::Losses { reason, count }));
    records
}

fn command(operation: u32, at: u64, nanoseconds: u64) -> [Record; 2] {
    let (wait, work) = (150_000, 1024 * (1 + u64::from(operation)));
    let [wait, duration, device_start] = [wait, nanoseconds, at + wait].map(Some);
    [
        Record::Launches { operation, at, exact: true, count: 1, work },
        Record::Timing { operation, enqueued_at: at, wait, duration, device_start, weight: 1, work },
    ]
}

#[test]
fn the_stream_has_every_kind_of_record() {
    let kind = |record: &Record| match record {
        Record::Hello { pid: _, app: _ } => 0,
        Record::Device { id: _, name: _, vendor: _, kind, pci: _ } => match kind {
            DeviceKind::Cpu => 1,
            DeviceKind::Gpu => 2,
            DeviceKind::Fpga => 3,
            DeviceKind::Accelerator => 4,
        },
        Record::Operation { id: _, device: _, kind } => match kind {
            OperationKind::Kernel(_) => 5,
            OperationKind::Transfer(Direction::Read) => 6,
            OperationKind::Transfer(Direction::Write) => 7,
            OperationKind::Transfer(Direction::Copy) => 8,
            OperationKind::Transfer(Direction::Fill) => 9,
            OperationKind::Transfer(Direction::Map) => 10,
            OperationKind::Transfer(Direction::Unmap) => 11,
            OperationKind::Transfer(Direction::Migrate) => 12,
        },
        Record::Launches { .. } => 13,
        Record::Timing { .. } => 14,
        Record::Host { .. } => 15,
        Record::FrameMark { .. } => 16,
        Record::Temperature { .. } => 17,
        Record::Losses { reason, count: _ } => match reason {
            LossReason::BufferFull => 18,
            LossReason::TooManyPending => 19,
            LossReason::BadTimestamp => 20,
            LossReason::Unfinished => 21,
        },
    };
    assert_eq!(records().iter().map(kind).collect::<BTreeSet<_>>(), (0..22).collect());
}

#[test]
fn constants_and_names_keep_their_values() {
    let constants: (&[u8], usize, usize, &str) = (HEADER, MAX_RECORD_BYTES, MAX_NAME_BYTES, DEFAULT_ADDRESS);
    assert_eq!(constants, (&b"ACCELPR\x01"[..], 1024, 200, "@accel-exporter"));
    for (variable, ending) in [
        (env::ADDRESS, "ADDRESS"),
        (env::RUN_ADDRESS, "RUN_ADDRESS"),
        (env::APP, "APP"),
        (env::TIMED_PER_SECOND, "TIMED_PER_SECOND"),
        (env::FORCE_PROFILING, "FORCE_PROFILING"),
        (env::OPENCL_LIBRARY, "OPENCL_LIBRARY"),
    ] {
        assert_eq!(variable.strip_prefix("ACCEL_EXPORTER_"), Some(ending));
    }
    assert_eq!(Direction::ALL.map(Direction::name), ["read", "write", "copy", "fill", "map", "unmap", "migrate"]);
    assert_eq!(
        LossReason::ALL.map(LossReason::name),
        ["buffer_full", "too_many_pending", "bad_timestamp", "unfinished"]
    );
    assert_eq!(PCI.to_string(), "10000:3b:02.1");
    assert!(matches!(shorten("short"), Cow::Borrowed("short")));
}

#[test]
fn addresses_and_budgets_parse_as_before() {
    let describe = |text: &str| match text.parse() {
        Ok(Address::Abstract(name)) => String::from_iter(["abstract ", &name]),
        Ok(Address::Path(path)) => format!("path {}", PathBuf::as_path(&path).display()),
        Ok(Address::Tcp(socket)) => format!("port {}", SocketAddr::port(&socket)),
        Err(AddressError::UnknownForm) => "unknown".into(),
        Err(AddressError::BadTcp) => "bad".into(),
        Err(AddressError::TooLong) => "long".into(),
    };
    assert_eq!(
        ["@a", "/a", "tcp:127.0.0.1:9", "", "tcp:9", &"/a".repeat(60)].map(describe),
        ["abstract a", "path /a", "port 9", "unknown", "bad", "long"]
    );
    assert_eq!(Address::default().to_string(), DEFAULT_ADDRESS);
    let count = |text: &str| match text.parse::<Budget>() {
        Ok(Budget::PerSecond(count)) => Some(count),
        Ok(Budget::All) => Some(u32::MAX),
        Err(why) => str::is_empty(why).then_some(0),
    };
    assert_eq!([&Budget::default().to_string(), "all", "some"].map(count), [Some(1000), Some(u32::MAX), None]);
}

#[test]
fn faults_in_a_stream_keep_their_names() {
    let fault = |mut bytes: &[u8]| match Decoder::default().decode(&mut bytes).unwrap_err() {
        DecodeError::NotAProbe => "foreign".to_owned(),
        DecodeError::UnsupportedVersion(version) => format!("version {}", u8::to_string(&version)),
        DecodeError::RecordTooLong => "long record".into(),
        DecodeError::NameTooLong => "long name".into(),
        DecodeError::Malformed => "malformed".into(),
    };
    let long_name = [HEADER, b"\x01\xcc\x01\x00\xc9\x01", &[b'a'; 201]].concat();
    let streams: [&[u8]; 5] =
        [b"GET / HTTP", b"ACCELPR\xff", b"ACCELPR\x01\x01\xff\x7f", &long_name, b"ACCELPR\x01\x01\x00"];
    assert_eq!(streams.map(fault), ["foreign", "version 255", "long record", "long name", "malformed"]);
}

// The traits that the types have.
const _: fn() = || {
    fn value<T: Clone + Debug + PartialEq + Send + Sync + 'static>() {}
    fn plain<T: Copy + Debug + Eq + Send + Sync + 'static>() {}
    fn error<T: Copy + Eq + Error + Send + Sync + 'static>() {}
    fn decoder<T: Clone + Debug + Default + Send + Sync + 'static>() {}
    let _ = (value::<Record>, value::<OperationKind>, value::<Address>, decoder::<Decoder>);
    let _ = (plain::<Budget>, plain::<DeviceKind>, plain::<Direction>, plain::<LossReason>, plain::<PciAddress>);
    let _ = (error::<AddressError>, error::<DecodeError>, HashSet::<(OperationKind, Direction, LossReason)>::insert);
    let _ = (BTreeSet::<(Direction, LossReason)>::insert, Record::encode as fn(&Record, &mut Vec<u8>));
};
