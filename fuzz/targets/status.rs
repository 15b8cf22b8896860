//! An exporter's `/status.json`, to what `top` prints, and draws on screens of several sizes.
#![no_main]

use accel_exporter::top::{Screen, Update, snapshot};
use accel_fuzz::{check_text, seed};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

const STATUS: &str = r#"{"version":1,"host":"node","simulated":true,"programs_left_out":2,
"devices":[{"id":"gpu","model":"Mali","asleep":false,"busy_ratio":0.9,"hertz":5e8,"max_hertz":9e8,"celsius":80,
"watts":4,"memory_used_bytes":1e9,"throttles":["thermal"]},{"id":"npu","asleep":true}],
"sensors":[{"name":"soc\u001b[2J","celsius":70}],"throttles":[{"component":"gpu","reason":"thermal"}],
"programs":[{"app":"camera","namespace":"ml","pod":"相机","ended":false,"frame_seconds":0.03,"p99_seconds":0.1,"hitches":3,
"recent_seconds":[0.03,0.1],"slowed_by":"thermal","verdict":"Frames slowed from 65 ms to 150 ms.",
"kernels":[{"name":"denoise","share":0.5,"launches":9,"mean_seconds":0.01,"p99_seconds":0.02}]},{"app":"b","ended":true}]}"#;

libfuzzer_sys::fuzz_target!(init: seed("status", [STATUS.into()]), |bytes: &[u8]| {
    let Ok(status) = serde_json::from_slice(bytes) else { return };
    let update = Update { status, origin: String::new() };
    check_text(&snapshot(&update));
    let mut screen = Screen { update, trouble: None, paused: false, chosen: None };
    for (width, height) in [(80, 24), (bytes.len() % 41, bytes.len() % 17)] {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width as u16, height as u16));
        screen.render(buffer.area, &mut buffer);
        buffer.content.iter().for_each(|cell| check_text(cell.symbol()));
        screen.choose(1);
    }
});
