use crate::support;

#[test]
fn completions_and_manual_pages_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let output = support::binary().args(["completions", shell]).output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains("web.config.file"), "{shell}");
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(support::binary().arg("manual").arg(folder.path()).status().unwrap().success());
    assert!(std::fs::read_to_string(folder.path().join("accel-exporter.1")).unwrap().contains("web.config.file"));
    assert!(folder.path().join("accel-exporter-completions.1").is_file());
}

#[test]
fn a_flag_before_the_command_is_sent_after_it() {
    let errors = support::binary().args(["--log.level=debug", "explain", "run.rec"]).output().unwrap().stderr;
    assert!(String::from_utf8(errors).unwrap().contains("a command's flags go after it"));
}
