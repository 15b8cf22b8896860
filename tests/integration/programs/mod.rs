//! What programs report, from the socket to the scrape and the report.

mod activity;
mod causes;
mod compare;
mod expansion;
mod explain;
mod exports;
mod firmware;
mod frames;
mod limits;
mod long_runs;
mod pace;
mod pipeline;
mod prometheus;
mod pytorch;
mod real_runs;
mod receiving;
mod recordings;
mod run;
mod run_files;
mod script;
mod vsync;
