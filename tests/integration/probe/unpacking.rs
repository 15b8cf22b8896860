//! `env`, and where it puts the probe.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{binary, say_skipped};

const NOBODY: Option<u32> = Some(65534);

fn private_folder() -> TempDir {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir().unwrap()
}

/// The layer's path, or the message.
fn layer_from(command: &mut Command) -> Result<PathBuf, String> {
    let output = command.env_remove("OPENCL_LAYERS").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let layer = text.lines().find_map(|line| line.strip_prefix("OPENCL_LAYERS="));
    assert_eq!(layer.is_some(), output.status.success());
    layer.map(PathBuf::from).ok_or(String::from_utf8(output.stderr).unwrap())
}

fn unpack_in(folder: &Path) -> Result<PathBuf, String> {
    layer_from(binary().args(["env", "--probe-dir"]).arg(folder))
}

#[test]
fn a_changed_or_loosened_library_is_replaced() {
    let folder = private_folder();
    let layer = unpack_in(&folder.path().join("new/cache")).unwrap();
    let original = fs::read(&layer).unwrap();
    fs::write(&layer, "something else").unwrap();
    assert_eq!(fs::read(unpack_in(&folder.path().join("new/cache")).unwrap()).unwrap(), original);
    fs::set_permissions(&layer, Permissions::from_mode(0o777)).unwrap();
    unpack_in(&folder.path().join("new/cache")).unwrap();
    assert_eq!(fs::metadata(&layer).unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn a_folder_that_others_can_write_to_is_refused_at_any_depth() {
    let folder = private_folder();
    let layer = unpack_in(&folder.path().join("a/b")).unwrap();
    for (open, mode) in layer.ancestors().skip(1).zip([0o1777, 0o775, 0o757]) {
        fs::set_permissions(open, Permissions::from_mode(mode)).unwrap();
        let message = unpack_in(&folder.path().join("a/b")).unwrap_err();
        assert!(message.contains(&format!("other users can write to {};", open.display())), "{message}");
        fs::set_permissions(open, Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn another_users_folder_or_link_is_refused() {
    let folder = private_folder();
    let (theirs, link) = (folder.path().join("theirs"), folder.path().join("link"));
    fs::create_dir(&theirs).unwrap();
    symlink(folder.path(), &link).unwrap();
    if chown(&theirs, NOBODY, None).and_then(|()| lchown(&link, NOBODY, None)).is_err() {
        return say_skipped("only root can give a folder away");
    }
    for path in [&theirs, &link] {
        assert!(unpack_in(&path.join("cache")).unwrap_err().contains("belongs to another user"));
        assert!(!path.join("cache").exists());
    }
}

#[test]
fn a_cache_that_the_dynamic_linker_cannot_name_is_passed_over() {
    let folder = private_folder();
    let cache = folder.path().join("my cache");
    assert!(unpack_in(&cache).unwrap_err().contains("a space"));
    assert!(!layer_from(binary().arg("env").env("XDG_CACHE_HOME", &cache)).unwrap().starts_with(&cache));
}

#[test]
fn a_bad_budget_or_address_is_one_line() {
    for (flag, hint) in [("--timed-per-second=most", "or `all`"), ("--exporter-address=127.0.0.1:9", "tcp:IP:PORT")] {
        let message = layer_from(binary().args(["env", flag])).unwrap_err();
        assert!(message.contains(hint) && message.lines().count() == 1, "{message}");
    }
}
