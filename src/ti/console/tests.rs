use super::{ConsoleRecord, DdrDirection, NodeName, Timing, frame_rate, parse};
use crate::model::units::{Bytes, Celsius, PerSecond, Ratio, Seconds};
use crate::ti::soc::TiCore;

const CONSOLE: &str = include_str!("../../../tests/fixtures/ti/j721s2-console.txt");
const EXPORT: &str = include_str!("../../../tests/fixtures/ti/j721s2-export.md");

fn core(name: &str) -> TiCore {
    TiCore::from_name(name).unwrap()
}

fn load(name: &str, total: f64) -> ConsoleRecord {
    ConsoleRecord::Load { core: core(name), total: Ratio(total), interrupts: None }
}

#[track_caller]
fn assert_line(line: &str, expected: ConsoleRecord) {
    assert_eq!(parse(line), [expected]);
}

#[test]
fn decimals_are_padded_with_a_blank() {
    assert_line(
        "CPU:  C7X_1: TOTAL LOAD =   0. 8 % ( HWI =   0.40 %, SWI =  10. 2 % )",
        ConsoleRecord::Load {
            core: core("c7x_1"),
            total: Ratio(0.0008),
            interrupts: Some([Ratio(0.004), Ratio(0.1002)]),
        },
    );
    assert_line("CPU: C66X_2: TOTAL LOAD = 69.9 %", load("c6x_2", 0.6909));
    assert_line(
        " PERF:            TOTAL:   60. 5 FPS",
        ConsoleRecord::PointRate { name: "TOTAL".into(), rate: PerSecond(60.05) },
    );
}

#[test]
fn tiperfoverlay_prints_ordinary_decimals() {
    assert_line("CPU: mpu: TOTAL LOAD = 12.80", load("mpu1_0", 0.128));
    assert_line("FPS: 30", ConsoleRecord::PointRate { name: "TOTAL".into(), rate: PerSecond(30.0) });
    let temperature = |zone: &str, name: &str| ConsoleRecord::Temperature {
        zone: zone.into(),
        name: name.into(),
        value: Celsius(45.5),
    };
    assert_line("TEMP: main0 = 45.50 C", temperature("main0", "main0"));
    assert_line("TEMP: thermal_zone2(C7x) = 45.50 C", temperature("thermal_zone2", "C7x"));
    assert_line("thermal_zone0(DDR):\t45.50 degree Celsius", temperature("thermal_zone0", "DDR"));
}

#[test]
fn every_kind_of_line_is_read() {
    let c7x = core("c7x_2");
    assert_line(
        "CPU:  c7x_2: TASK:         TIVX_CPU:  36. 9 %",
        ConsoleRecord::Task { core: c7x, name: "TIVX_CPU".into(), load: Ratio(0.3609) },
    );
    assert_line(
        "CPU:  c7x_2: HEAP:           L2_MEM: size =     458752 B, free =       1024 B (  0 % unused)",
        ConsoleRecord::Heap { core: c7x, name: "L2_MEM".into(), size: Bytes(458_752.0), free: Bytes(1024.0) },
    );
    let hwa = |name: &str| ConsoleRecord::Hwa { name: name.into(), load: Ratio(0.1305), pixels: PerSecond(79e6) };
    assert_line("HWA:   LDC : LOAD =  13. 5 % ( 79 MP/s )", hwa("ldc"));
    assert_line("HWA: BLNF_1: LOAD =  13. 5 % ( 79 MP/s )", hwa("nf_1"));
    let ddr = |direction, peak| ConsoleRecord::Ddr { direction, mean: PerSecond(800e6), peak };
    assert_line(
        "DDR: READ  BW: AVG =    800 MB/s, PEAK =    900 MB/s",
        ddr(DdrDirection::Read, Some(PerSecond(900e6))),
    );
    assert_line("DDR: WRITE BW: AVG =    800 MB/s", ddr(DdrDirection::Write, None));
}

#[test]
fn nodes_belong_to_their_graph_and_namesakes_are_numbered() {
    let node =
        " NODE: DSP_C7-1_PRI_2: net: avg =  11702 usecs, min/max =  11484 /  12435 usecs, #executions =    1289\n";
    let graph = format!("GRAPH:   my graph (#nodes =   2, #executions =   1290)\n{node} NODE_MEM: x: 1 B\n{node}");
    let timing = Timing { mean: Seconds(0.011702), min: Seconds(0.011484), max: Seconds(0.012435), executions: 1289 };
    let named = |node: &str| ConsoleRecord::Node {
        name: NodeName { graph: "my graph".into(), node: node.into(), target: "DSP_C7-1_PRI_2".into() },
        timing,
    };
    let once = [ConsoleRecord::Graph { name: "my graph".into(), executions: 1290 }, named("net"), named("net#2")];
    assert_eq!(parse(&graph.repeat(2)), [once.clone(), once].concat());
}

#[test]
fn a_record_is_found_behind_prompts_escapes_and_stumps() {
    for prefix in ["J7EVM@QNX:/# ", "\x1b[1;1H\x1b[2J", "[12:00:01] ", "CPU: mcu2_0: TOT", "\0\u{fffd}é"] {
        assert_line(&format!("{prefix}CPU:  c7x_1: TOTAL LOAD = \x1b[1m 71. 0\x1b[0m %\r\n"), load("c7x_1", 0.71));
    }
}

#[test]
fn damaged_and_impossible_lines_are_dropped() {
    for line in [
        "CPU:  c7x_1: TOTAL LOAD =  79.3",
        "CPU:  c7x_1: TOTAL LOAD =  7[MCU2_0] 12.5 s: 3 % done",
        "CPU:  c7x_1: TOTAL LOAD = 4294967.29 % ( HWI =   0. 0 %, SWI =   0. 0 % )",
        "CPU:  c7y_1: TOTAL LOAD =  79.34 %",
        "CPU:  c7x_1: HEAP: L2_MEM: size = 10 B, free = 11 B",
        "DDR: TOTAL BW: AVG =   1203 MB/s, PEAK =   1203 MB/s",
        "DDR_SHARED_MEM: Alloc's: 3 alloc's of 100 bytes",
        "AappPerfStatsPrintAll returned ERROR !!!",
        "c7x_1 | 71. 0",
    ] {
        assert_eq!(parse(line), [], "{line}");
    }
}

#[test]
fn the_export_says_what_the_console_does() {
    let comparable = |text| -> Vec<_> {
        let strip = |record| match record {
            ConsoleRecord::Load { core, total, .. } => ConsoleRecord::Load { core, total, interrupts: None },
            ConsoleRecord::Graph { executions, .. } => ConsoleRecord::Graph { name: String::new(), executions },
            ConsoleRecord::Node { name, timing } => {
                ConsoleRecord::Node { name: NodeName { graph: String::new(), ..name }, timing }
            }
            other => other,
        };
        parse(text).into_iter().map(strip).collect()
    };
    assert_eq!(comparable(CONSOLE).len(), 23);
    assert_eq!(comparable(EXPORT), comparable(CONSOLE));
}

#[test]
fn the_frame_rate_is_the_total_point_or_the_only_one() {
    let rate = |points: &[(&str, f64)]| frame_rate(points.iter().map(|(name, rate)| (*name, PerSecond(*rate))));
    assert_eq!(rate(&[("FILEIO", 900.0), ("TOTAL", 30.0)]), Some(PerSecond(30.0)));
    assert_eq!(rate(&[("unnamed", 28.0)]), Some(PerSecond(28.0)));
    assert_eq!(rate(&[("FILEIO", 900.0), ("DRAW", 30.0)]), None);
}

#[test]
fn every_load_survives_printing() {
    for value in 0..=10_000 {
        let line = format!("CPU: mcu2_0: TOTAL LOAD = {:3}.{:2} %", value / 100, value % 100);
        assert_line(&line, load("mcu2_0", f64::from(value) / 10_000.0));
    }
}

#[test]
fn corrupted_text_never_yields_an_impossible_load() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let mut bytes = random.choice([CONSOLE, EXPORT]).unwrap().as_bytes().to_vec();
        for _ in 0..random.usize(1..60) {
            let at = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes[at] = random.u8(..),
                1 => bytes.insert(at, random.choice(*b"9 .:|%\n\x1b").unwrap()),
                _ => drop(bytes.remove(at)),
            }
        }
        for record in parse(&String::from_utf8_lossy(&bytes)) {
            if let ConsoleRecord::Load { total: load, .. }
            | ConsoleRecord::Task { load, .. }
            | ConsoleRecord::Hwa { load, .. } = record
            {
                assert!((0.0..=1.0).contains(&load.0), "{record:?}");
            }
        }
    }
}
