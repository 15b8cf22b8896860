//! The CSVs of PresentMon, FrameView and CapFrameX; `explain --app`; and other tools' logs.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{binary, project_file, say_skipped};

/// The report, or else the error.
fn explain(content: impl AsRef<[u8]>, flags: &[&str]) -> Result<Value, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let output = binary().args(["explain", "--json=-"]).arg(file.path()).args(flags).output().unwrap();
    serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into())
}

/// Each stretch is a count of frames, and the cells of their rows, which wander by a percent.
fn log(columns: &str, stretches: &[(usize, &str)]) -> String {
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = format!("\u{feff}Application,ProcessID,SwapChainAddress,{columns}\r\n");
    for cells in stretches.iter().flat_map(|&(count, cells)| std::iter::repeat_n(cells, count)) {
        let mut noisy = |value: f64| format!("{:.3}", value * (0.99 + 0.02 * random.f64()));
        let cells: Vec<_> = cells.split(',').map(|cell| cell.parse().map_or(cell.into(), &mut noisy)).collect();
        text += &format!("game.exe,7,0x1,{}\r\n", cells.join(","));
    }
    text
}

#[test]
fn busy_times_and_sensors_tell_the_cause() {
    let capture = "MsBetweenPresents,MsCPUBusy,MsGPUBusy,GPUFrequency,GPUTemperature,GPUPower";
    let flagged = &format!("{capture},GPUPowerLimited,GPUTemperatureLimited");
    let version_1 = "msBetweenPresents,msInPresentAPI,msGPUActive";
    let version_2 = "FrameTime,CPUBusy,GPUBusy,GPUFrequency[MHz],GPUPower[W],GPUSustainedPowerLimit[W]";
    let frameview = "MsBetweenPresents,MsInPresentAPI,GPU0Util(%),GPU0Clk(MHz),GPU1Util(%),GPU1Clk (MHz),GPU1Temp(C)";
    let usual = "10,4,9.8,2400,70,200";
    for (columns, before, after, cause, component, words) in [
        (capture, usual, "15,4,14.8,2400,72,200", "kernel_work", "gpu", "clock held"),
        (capture, usual, "15,14.5,14.8,2400,90,200", "kernel_work", "gpu", "GPU's busy time"),
        (capture, usual, "15,4,14.8,1600,90,150", "thermal", "gpu", "to 90 °C"),
        (capture, usual, "15,4,14.8,1600,70,220", "power", "gpu", "power limit"),
        (capture, usual, "15,4,14.8,1600,60,110", "unexplained", "gpu", "1.60 GHz"),
        (capture, usual, "20,4,19.8,2200,70,200", "kernel_work", "gpu", "GPU's busy time"),
        (capture, usual, "16,15.8,9.8,2400,70,150", "host_work", "cpu", "CPU's side"),
        (capture, usual, "25,24.8,14.7,1600,60,80", "host_work", "cpu", "CPU's side"),
        (capture, usual, "16.7,4,9.8,2400,70,150", "unexplained", "system", "vsync"),
        (capture, "16.7,4,14,2400,70,200", "33.3,4,18,2400,70,150", "kernel_work", "gpu", "GPU's busy time"),
        (capture, "16.7,16,14,2400,70,200", "33.3,33,18,2400,70,150", "unexplained", "system", "may have"),
        (flagged, &format!("{usual},0,0"), "15,4,14.8,1600,90,110,1,0", "power", "gpu", "power limit"),
        (flagged, &format!("{usual},1,0"), "15,4,14.8,1600,70,110,0,1", "thermal", "gpu", "for heat"),
        (flagged, &format!("{usual},1,0"), "15,4,14.8,1600,70,110,0,0", "unexplained", "gpu", "1.60 GHz"),
        (version_1, "10,6,9.8", "15,11,14.8", "unexplained", "gpu", "GPU's side"),
        (version_1, "10,6,9.8", "15,0.2,9.8", "host_work", "cpu", "CPU's side"),
        (version_2, "10,4,9.8,2400,200,250", "15,4,14.8,1600,120,120", "power", "gpu", "power limit"),
        (frameview, "10,6,3,300,98,2400,70", "15,11,3,300,98,1600,88", "thermal", "gpu", "1.60 GHz"),
        (frameview, "10,6,98,2400,NA,NA,NA", "15,11,98,2400,NA,NA,NA", "kernel_work", "gpu", "by its load"),
        (frameview, "10,6,98,2400,NA,NA,NA", "20,0.2,49,2400,NA,NA,NA", "host_work", "cpu", "CPU's side"),
    ] {
        let report = explain(log(columns, &[(600, before), (600, after)]), &[]).unwrap();
        assert_eq!((&report["app"], &report["frames"]["source"]), (&"game.exe".into(), &"presentmon".into()));
        let (slowdown, largest) = (&report["slowdowns"][0], &report["slowdowns"][0]["causes"][0]);
        assert!(largest["cause"] == cause && largest["component"] == component, "{after}: {report:#}");
        assert!(largest["evidence"].to_string().contains(words), "{after}: {largest:#}");
        assert!(slowdown["first_frame"].as_u64().unwrap().abs_diff(600) <= 5);
    }
}

#[test]
fn a_hitch_is_the_gpus_even_if_it_holds_up_a_later_present() {
    let usual = (200, "10,9,9.8,2400");
    let frames = [usual, (1, "10,9,80,2400"), (1, "80,79,9.8,2400"), usual, (1, "60,59,9.8,2400"), usual];
    let report = explain(log("MsBetweenPresents,MsCPUBusy,MsGPUBusy,GPUFrequency", &frames), &[]).unwrap();
    let hitches = [0, 1].map(|index| &report["hitches"][index]);
    let found = hitches.map(|hitch| (hitch["frame"].as_u64(), hitch["causes"][0]["cause"].as_str()));
    assert_eq!(found, [(Some(201), Some("kernel_work")), (Some(402), Some("host_work"))]);
}

#[test]
fn the_main_swap_chain_is_chosen_and_another_program_on_request() {
    let desktop = |game: &str| format!("{game}\ndwm.exe,1,0x9,8,0\ndwm.exe,1,0x9,8,0\n");
    let log = "//GameName=game\nApplication,ProcessID,SwapChainAddress,MsBetweenPresents,Dropped\n".to_owned()
        + &desktop("game.exe,7,0x1,16,0\ngame.exe,7,0x2,32,0\ngame.exe,7,0x1,16,1").repeat(20)
        + &desktop("game.exe,7,0x3,16,0").repeat(10);
    let report = explain(&log, &[]).unwrap();
    assert_eq!((&report["app"], &report["frames"]["count"]), (&"game.exe".into(), &50.into()));
    for words in ["also has dwm.exe: choose with --app", "other windows or processes: 1.", "the screen: 20."] {
        assert!(report["notes"].to_string().contains(words), "{}", report["notes"]);
    }
    assert_eq!(explain(&log, &["--app=dwm.exe"]).unwrap()["frames"]["count"], 60);
    assert!(explain(&log, &["--app=other"]).unwrap_err().contains("only dwm.exe and game.exe"));
}

#[test]
fn an_app_of_a_gfxinfo_dump_can_be_chosen() {
    let dump = |package: &str, frames: u64| {
        let rows: String = (1..=frames).map(|frame| format!("0,{},{},\n", frame << 24, (frame << 24) + 9)).collect();
        format!("** Graphics info for pid 5 [{package}] **\nFlags,IntendedVsync,FrameCompleted,\n{rows}")
    };
    let dumps = dump("short", 10) + &dump("long", 30);
    let report = explain(&dumps, &[]).unwrap();
    assert!(report["app"] == "long" && report["notes"].to_string().contains("also has short"), "{report:#}");
    assert_eq!(explain(&dumps, &["--app=short"]).unwrap()["frames"]["count"], 10);
}

#[test]
fn a_program_of_a_recording_can_be_chosen() {
    let recording = std::fs::read(project_file("tests/recordings/v1-every-entry.rec")).unwrap();
    let [camera, game] = ["--app=caméra", "--app=game"].map(|flag| explain(&recording, &[flag]).unwrap());
    assert_eq!((&camera["app"], &camera["frames"]["count"]), (&"caméra".into(), &12.into()));
    assert!(game["app"] == "game" && game["kernels"][0].is_null() && !camera["kernels"][0].is_null());
}

#[test]
fn another_tools_log_is_named() {
    let hwinfo =
        format!("Date,Time,\"Virtual Memory Committed [MB]\",{}Frametime [ms]\n", "\"Core [°C]\",".repeat(500));
    for (content, name) in [
        ("timestamp, utilization.gpu [%], power.draw [W]\n2026/01/02 03:04:05.006, 98 %, 250.1 W\n", "nvidia-smi's"),
        ("| NVIDIA-SMI 580.1    Driver Version: 580.1    CUDA Version: 13.0 |\n", "nvidia-smi's"),
        ("# gpu    pwr  gtemp  mtemp     sm\n# Idx      W      C      C      %\n    0  70  33  40  0\n", "dmon"),
        ("00, 02-01-2026 03:04:05, Hardware monitoring log v1.6\n02, 02-01-2026 03:04:05, Frametime\n", "Afterburner"),
        (&hwinfo, "HWiNFO"),
        ("        Date        , GPU Clock [MHz] , Memory Clock [MHz] ,\n", "GPU-Z"),
        ("RAM 2448/7620MB (lfb 2x4MB) CPU [1%@729,0%@729] GR3D_FREQ 0%\n", "tegrastats"),
        (r#"{"Hash":"A","Info":{"ProcessName":"a"},"Runs":[{"CaptureData":{"MsBetweenPresents":[1,2]}}]}"#, "JSON"),
        ("TimeStamp,Application,Log Name,Avg FPS,Min FPS\n", "FrameView's summary"),
        ("Application,MsBetweenPresents\n", "PresentMon log has no frames"),
        ("Application,MsBetweenPresents\ngame.exe,16,7\n", "decimal commas"),
    ] {
        let utf16: Vec<u8> = format!("\u{feff}{content}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for message in [explain(content, &[]).unwrap_err(), explain(utf16, &[]).unwrap_err()] {
            assert!(message.contains(name) && !message.contains("MangoHud log"), "{message}");
        }
    }
}

#[test]
fn real_logs_give_the_frames_that_their_source_states() {
    let Some(captures) = std::env::var_os("ACCEL_CAPTURES").map(PathBuf::from) else {
        return say_skipped("ACCEL_CAPTURES is not set");
    };
    for (layout, count, milliseconds) in [("default", 56, 1484.885), ("v1", 57, 1584.872), ("v2", 56, 1484.867)] {
        let log = std::fs::read(captures.join(format!("frame-logs/presentmon-{layout}.csv"))).unwrap();
        assert_eq!(explain(&log, &[]).unwrap()["app"], "Presenter.exe");
        let frames = explain(&log, &["--app=dwm.exe"]).unwrap()["frames"].take();
        assert!(frames["count"] == count && (frames["seconds"].as_f64().unwrap() * 1e3 - milliseconds).abs() < 1e-2);
    }
}

#[test]
fn a_clock_with_a_thousands_separator_is_named_and_costs_no_frame() {
    for clock in ["2.400", "2 400", "2.400,5"] {
        let report = explain(format!("MsBetweenPresents;GPUFrequency\n10,5;{clock}\n"), &[]).unwrap();
        assert!(report["frames"]["count"] == 1 && report["notes"].to_string().contains(clock), "{report:#}");
    }
}
