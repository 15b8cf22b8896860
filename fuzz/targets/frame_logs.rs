//! A MangoHud log, a PresentMon log or a gfxinfo dump, to its report.
#![no_main]

use std::path::Path;

use accel_exporter::explain::Subject;
use accel_exporter::pipeline::Pipeline;
use accel_exporter::text::each_line;
use accel_exporter::workload::frame_logs::SavedLog;
use accel_fuzz::{check_report, seed};

libfuzzer_sys::fuzz_target!(init: seed("frame_logs", logs()), |bytes: &[u8]| {
    if let Some(subject) = read(bytes) {
        check_report(&subject);
    }
});

fn read(bytes: &[u8]) -> Option<Subject> {
    let pipeline = Pipeline::whole_run(None);
    let mut log = SavedLog::new(Path::new("game.csv"), |input| pipeline.add(&input));
    each_line(bytes, |line| log.line(line)).ok()?;
    log.finish(None).ok()??;
    Some(pipeline.finish())
}

/// In each, frames go from 10 to 20 ms.
fn logs() -> [Vec<u8>; 3] {
    let mut mangohud = "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nLinux,CPU,GPU,1,6.1,,\n\
                        fps,frametime,cpu_load,gpu_load,cpu_temp,gpu_temp,gpu_core_clock,gpu_power,elapsed\n"
        .to_owned();
    let mut gfxinfo = "** Graphics info for pid 7 [org.example] **\nWindow: main\n---PROFILEDATA---\n\
                       Flags,IntendedVsync,Vsync,FrameCompleted,\n"
        .to_owned();
    let mut presentmon = "//GPU=GPU\nApplication,ProcessID,SwapChainAddress,FrameType,MsBetweenPresents,MsCPUBusy,\
                          MsGPUBusy,MsUntilDisplayed,GPUFrequency,GPUTemperature,GPUPower,GPUPowerLimited\n"
        .to_owned();
    let mut end = 0_u64;
    for milliseconds in [[10; 40], [20; 40]].concat() {
        let start = end + 1;
        end += milliseconds * 1_000_000;
        mangohud += &format!("{},{milliseconds},20,99,60,70,{},90,{end}\n", 1000 / milliseconds, 20_000 / milliseconds);
        let clock = 20_000 / milliseconds;
        presentmon += &format!("game.exe,7,0x1,Application,{milliseconds},4,{milliseconds},NA,{clock},90,200,0\n");
        gfxinfo += &format!("0,{start},{start},{end},\n");
    }
    let logs = [mangohud, presentmon, gfxinfo + "---PROFILEDATA---\n"].map(String::into_bytes);
    assert!(logs.iter().all(|log| read(log).is_some()), "a seed is not understood");
    logs
}
