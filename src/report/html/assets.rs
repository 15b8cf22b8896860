//! The scripts and styles that pages carry.

/// Joins modules into one, so that building needs no bundler. Each comes after those that it imports, a line each.
fn joined(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

pub fn report_script() -> String {
    joined(&[
        concat!("/* uPlot\n", include_str!("uplot/LICENSE"), "*/\n"),
        include_str!("uplot/uPlot.iife.min.js"),
        include_str!("script/dom.js"),
        include_str!("script/words.js"),
        include_str!("script/live.js"),
        include_str!("script/unpack.js"),
        include_str!("script/steps.js"),
        include_str!("script/view.js"),
        include_str!("script/charts.js"),
        include_str!("script/frame.js"),
        include_str!("script/explorer.js"),
        include_str!("script/input.js"),
        include_str!("script/report.js"),
    ])
}

pub fn programs_script() -> String {
    joined(&[
        include_str!("script/dom.js"),
        include_str!("script/words.js"),
        include_str!("script/live.js"),
        include_str!("script/programs.js"),
    ])
}

pub fn dates_script() -> String {
    joined(&[include_str!("script/dom.js"), "localizeDates(document);\n"])
}

pub const STYLE: &str = concat!(include_str!("uplot/uPlot.min.css"), include_str!("style.css"));
