//! Files that are no frame logs, but that people have at hand: what each is, and what to use instead.

use encoding_rs::UTF_8;

const ON_LINUX: &str = "It has no frames. Record the program with `accel-exporter run --record FILE -- PROGRAM`, \
                        which reads the same sensors; for a game, log with MangoHud, or on Windows with PresentMon";
const ON_WINDOWS: &str = "It has samples, not every frame. Capture the game with PresentMon or FrameView, \
                          and give that CSV";
const THE_LOG: &str = "Give the log beside it, which has a row for each frame";

/// Sets of words in lower case, of which a file has all of one; what it then is; and the advice. The first match counts.
const TOOLS: &[(&[&[&str]], &str, &str)] = &[
    (&[&["hardware monitoring log"]], "an MSI Afterburner log", ON_WINDOWS),
    (
        &[&["\"runs\"", "\"capturedata\""], &["\"hash\"", "\"info\"", "\"processname\""]],
        "a CapFrameX capture in JSON",
        "Save the capture as CSV in CapFrameX, and give that",
    ),
    (
        &[
            &["nvidia-smi", "driver version"],
            &["nvsmi log"],
            &["<nvidia_smi_log"],
            &["utilization.gpu"],
            &["temperature.gpu"],
            &["clocks.current."],
            &["clocks.sm"],
            &["clocks_throttle_reasons."],
            &["clocks_event_reasons."],
            &["power.draw"],
            &["memory.used [mib]"],
        ],
        "nvidia-smi's output",
        ON_LINUX,
    ),
    (&[&["#", "gpu", "idx", "pid", " sm "]], "the output of nvidia-smi pmon", ON_LINUX),
    (
        &[&["#", "gpu", "idx", "pwr"], &["#", "gpu", "idx", "pclk"], &["#", "gpu", "idx", " sm "]],
        "the output of nvidia-smi dmon",
        ON_LINUX,
    ),
    (&[&["ram ", "(lfb "], &["gr3d_freq"]], "tegrastats' output", ON_LINUX),
    (&[&["rocm system management interface"]], "rocm-smi's output", ON_LINUX),
    (&[&["freq mhz", "irq", "rc6"]], "intel_gpu_top's output", ON_LINUX),
    (&[&["busy%", "bzy_mhz"]], "turbostat's output", ON_LINUX),
    (
        &[&["date", "time", "virtual memory commit"], &["date", "time", "core", "effective clock"], &["hwinfo"]],
        "an HWiNFO log",
        ON_WINDOWS,
    ),
    (&[&["date", "gpu clock [mhz]", "memory clock [mhz]"], &["perfcap reason"]], "a GPU-Z log", ON_WINDOWS),
    (&[&["frame, time (ms)"]], "a Fraps log", "Capture the game with PresentMon or FrameView, and give that CSV"),
    (&[&["log name", "avg fps"]], "FrameView's summary", THE_LOG),
    (&[&["duration", "total frames", "average fps", "percentile"]], "PresentMon's summary", THE_LOG),
    (&[&["average fps", "min fps"]], "MangoHud's summary", "Give the log beside it, without `_summary`"),
    (
        &[&["\"traceevents\""]],
        "a trace for Chrome or Perfetto",
        "Open it in Perfetto, or record the program with `accel-exporter run --record FILE -- PROGRAM`",
    ),
    (
        &[&["\"version\"", "\"frames\"", "\"source\""]],
        "a report",
        "Give the recording or the log that it was made from",
    ),
    (
        &[&["frametime"]],
        "a file with frame times in an unknown layout",
        "A log needs the columns fps, frametime and elapsed, as MangoHud writes them, or PresentMon's MsBetweenPresents",
    ),
];

/// What to say of the file that begins with `start`. Not by lines, since some of these have very long ones.
pub fn other_tool(start: &[u8]) -> Option<String> {
    let text = UTF_8.decode(start).0.to_lowercase();
    let matches = |words: &&[&str]| words.iter().all(|word| text.contains(word));
    let (_, what, advice) = TOOLS.iter().find(|(signs, ..)| signs.iter().any(matches))?;
    Some(format!("this is {what}. {advice}"))
}
