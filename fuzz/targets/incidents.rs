//! A file in the incidents' folder, to the lists and its own pages. An input that is no file is taken for a summary.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use accel_exporter::incidents::Folder;
use accel_exporter::model::Selector;
use accel_exporter::recording::{MAGIC, VERSION};
use accel_exporter::web::incidents::{list_json, list_page, one};
use accel_fuzz::{scratch, seed};
use flate2::{Compression, GzBuilder};

const SUMMARY: &str = r#"{"time":"2026-03-01T03:12:00.000Z","app":"<script>","namespace":"ml","pod":"trainer-0",
"kind":"slowdown","cause":"thermal","verdict":"Frames slowed from 65 ms to 150 ms."}"#;
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| scratch("incidents"));

libfuzzer_sys::fuzz_target!(init: seed("incidents", files()), |bytes: &[u8]| {
    let file = if bytes.starts_with(MAGIC) || bytes.contains(&0) { bytes.to_vec() } else { file_of(bytes) };
    let folder = folder_with(&file);
    let is_listed = !folder.list().is_empty();
    let page = String::from_utf8(list_page(Some(&folder), &Selector::default()).body).unwrap();
    assert_eq!(page.matches("<script").count(), *SCRIPTS);
    serde_json::from_slice::<serde_json::Value>(&list_json(Some(&folder), &Selector::default()).body).unwrap();
    assert_eq!(one(Some(&folder), "a.rec").unwrap().map(|content| content.body), is_listed.then_some(file));
    let _may_be_refused = one(Some(&folder), "a.txt");

    let name = String::from_utf8_lossy(bytes);
    assert!(name == "a" || name.starts_with("a.") || one(Some(&folder), &name).unwrap().is_none());
    // With no room, an incident goes, and any other file stays.
    Folder::open(&FOLDER, 0).unwrap();
    assert_eq!(FOLDER.join("a.rec").exists(), !is_listed);
});

/// Of a page that lists nothing.
static SCRIPTS: LazyLock<usize> =
    LazyLock::new(|| String::from_utf8(list_page(None, &Selector::default()).body).unwrap().matches("<script").count());

fn folder_with(file: &[u8]) -> Folder {
    std::fs::write(FOLDER.join("a.rec"), file).unwrap();
    Folder::open(&FOLDER, u64::MAX).unwrap()
}

fn file_of(summary: &[u8]) -> Vec<u8> {
    GzBuilder::new().comment(summary).write([MAGIC, &[VERSION]].concat(), Compression::none()).finish().unwrap()
}

fn files() -> [Vec<u8>; 3] {
    let file = file_of(SUMMARY.as_bytes());
    assert_eq!(folder_with(&file).list().len(), 1, "a seed is not understood");
    [SUMMARY.into(), file, "../incidents/a.rec".into()]
}
