//! A log of MangoHud, PresentMon, FrameView or CapFrameX, or a gfxinfo dump, to its report.
#![no_main]

use std::path::Path;

use accel_exporter::explain::Subject;
use accel_exporter::pipeline::Pipeline;
use accel_exporter::text::each_line;
use accel_exporter::workload::frame_logs::{SavedLog, other_tool};
use accel_fuzz::{check_report, check_text, seed};

libfuzzer_sys::fuzz_target!(init: seed("frame_logs", logs()), |bytes: &[u8]| {
    match read(bytes) {
        Some(subject) => check_report(&subject),
        None => other_tool(bytes).iter().for_each(|advice| check_text(advice)),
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
fn logs() -> [Vec<u8>; 5] {
    let mut mangohud = "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nLinux,CPU,GPU,1,6.1,,\n\
                        fps,frametime,cpu_load,gpu_load,cpu_temp,gpu_temp,gpu_core_clock,gpu_power,elapsed\n"
        .to_owned();
    let mut gfxinfo = "** Graphics info for pid 7 [org.example] **\nWindow: main\n---PROFILEDATA---\n\
                       Flags,IntendedVsync,Vsync,FrameCompleted,\n"
        .to_owned();
    let mut presentmon = "//GPU=GPU\nApplication,ProcessID,SwapChainAddress,FrameType,MsBetweenPresents,MsCPUBusy,\
                          MsGPUBusy,MsUntilDisplayed,GPUFrequency,GPUTemperature,GPUPower,GPUPowerLimited\n"
        .to_owned();
    let mut frameview =
        "Application,GPU,ProcessID,Dropped,MsBetweenPresents,MsInPresentAPI,FrameGenMultiplier,GPU0Clk(MHz),\
                         GPU0Util(%),GPU0Temp(C),GPU1Util(%),NV Pwr(W) (API),CPUClk(MHz),CPU Package Temp(C)\n"
            .to_owned();
    let mut spreadsheet = "Application;SwapChainAddress;FrameType;CPUBusy;CPUWait;GPUBusy;DisplayedTime\n".to_owned();
    let mut end = 0_u64;
    for milliseconds in [[10; 40], [20; 40]].concat() {
        let start = end + 1;
        end += milliseconds * 1_000_000;
        mangohud += &format!("{},{milliseconds},20,99,60,70,{},90,{end}\n", 1000 / milliseconds, 20_000 / milliseconds);
        let clock = 20_000 / milliseconds;
        presentmon += &format!("game.exe,7,0x1,Application,{milliseconds},4,{milliseconds},NA,{clock},90,200,0\n");
        frameview += &format!("game.exe,A GPU,7,0,{milliseconds},1,1,{clock},99,85,NA,200,{clock},99\n");
        spreadsheet += &format!("game.exe;0x1;AMD AFMF;1;1;1;1\ngame.exe;0x1;Application;{milliseconds},5;0,5;4;NA\n");
        gfxinfo += &format!("0,{start},{start},{end},\n");
    }
    let logs = [mangohud, presentmon, frameview, spreadsheet, gfxinfo + "---PROFILEDATA---\n"].map(String::into_bytes);
    assert!(logs.iter().all(|log| read(log).is_some()), "a seed is not understood");
    logs
}
