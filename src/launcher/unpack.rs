//! Writes the embedded probe where no other user can replace it: whoever can, runs code in every
//! program that loads it.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use accel_protocol::env::DROP_IN_FOLDER;
use anyhow::{Context, bail, ensure};
use rustix::fs::{Mode, StatVfsMountFlags, statvfs};
use rustix::process::geteuid;
use tempfile::NamedTempFile;

use super::apis::{self, PRELOAD, PROBE};
use super::platforms;

const FOLDER_PREFIX: &str = "accel-probe-";
/// In a volume for containers, a link to the latest release's folder.
pub const CURRENT: &str = "accel-probe-current";
/// Where the kubelet keeps a pod's `emptyDir` volumes.
const EMPTY_DIRS: &str = "/volumes/kubernetes.io~empty-dir/";

static PROBE_BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));

/// Readable by all, so that a program which changes its user keeps the probe.
const MODE: u32 = 0o755;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// False if the program has to bring the probe itself. A static Linux build also runs on Android,
/// whose programs would refuse to start with a glibc library preloaded.
pub fn can_inject() -> bool {
    !PROBE_BYTES.is_empty() && !Path::new("/system/build.prop").exists()
}

/// Whether `path` is, or is in, a folder that some version of this module made.
pub fn is_ours(path: &Path) -> bool {
    let mut names = path.ancestors().take(3).filter_map(|folder| folder.file_name()?.to_str());
    let is_hash = |hash| u64::from_str_radix(hash, 16).is_ok();
    names.any(|name| name == CURRENT || name.strip_prefix(FOLDER_PREFIX).is_some_and(is_hash))
}

pub struct Unpacked {
    pub folder: PathBuf,
    /// The names of the folders in it that hold a drop-in for an installed driver.
    pub drop_ins: Vec<String>,
}

pub fn unpack(chosen: Option<&Path>) -> anyhow::Result<Unpacked> {
    let mut refusals = Vec::new();
    for parent in chosen.map_or_else(usual_places, |chosen| vec![chosen.to_owned()]) {
        match unpack_in(&parent) {
            Ok(unpacked) => return Ok(unpacked),
            Err(error) => refusals.push(format!("in {}: {error:#}", parent.display())),
        }
    }
    bail!("cannot unpack the probe {}; name another folder with --probe-dir", refusals.join("; nor "))
}

/// Lasting places come first, because the output of `env` gets saved in service files.
fn usual_places() -> Vec<PathBuf> {
    let from = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = [
        from("XDG_CACHE_HOME"),
        geteuid().is_root().then(|| "/var/cache".into()),
        from("HOME").filter(|home| home.is_dir()).map(|home| home.join(".cache")),
    ];
    let temporary = std::env::temp_dir().join(format!("accel-exporter-{}", geteuid().as_raw()));
    caches.into_iter().flatten().map(|cache| cache.join("accel-exporter")).chain([temporary]).collect()
}

fn files() -> Vec<(&'static str, &'static [u8])> {
    [(PROBE, PROBE_BYTES)].into_iter().chain(apis::ALL.iter().flat_map(|api| api.files).copied()).collect()
}

fn folder_in(parent: &Path) -> PathBuf {
    parent.join(format!("{FOLDER_PREFIX}{:016x}", hash(files())))
}

fn drop_in_folder(bytes: &[u8]) -> String {
    format!("{DROP_IN_FOLDER}{:016x}", hash(bytes))
}

/// What this release has unpacked there before, with an installed driver for which it has no drop-in, if there is one.
pub fn find_in(parent: &Path) -> Option<(Unpacked, Option<PathBuf>)> {
    let folder = Some(folder_in(parent)).filter(|folder| folder.is_dir())?;
    let (mut drop_ins, mut lacking) = (Vec::new(), None);
    for (driver, bytes) in apis::ALL.iter().filter_map(|api| api.drop_in.as_ref()?.write()) {
        match drop_in_folder(&bytes) {
            name if folder.join(&name).is_dir() => drop_ins.push(name),
            _ => lacking = Some(driver),
        }
    }
    Some((Unpacked { folder, drop_ins }, lacking))
}

fn unpack_in(parent: &Path) -> anyhow::Result<Unpacked> {
    let folder = closed_folder(&folder_in(&std::path::absolute(parent)?))?;
    ensure!(
        !folder.as_os_str().as_bytes().iter().any(|byte| byte.is_ascii_whitespace() || b":;$".contains(byte)),
        "the dynamic linker cannot take a path with a space, a colon, a semicolon or a dollar sign"
    );
    ensure!(!statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "its file system is mounted noexec");
    for (name, bytes) in files() {
        let (below, file) = name.rsplit_once('/').unwrap_or(("", name));
        install(&closed_folder(&folder.join(below))?, file, bytes).with_context(|| format!("cannot write {name}"))?;
    }
    for (name, target) in apis::ALL.iter().flat_map(|api| api.links) {
        unless_exists(symlink(target, folder.join(name)))?;
    }
    for platform in platforms::NATIVE.iter().chain([&platforms::AFTER_MAKE]) {
        unless_exists(symlink(".", folder.join(platform)))?;
    }
    for platform in platforms::NARROW {
        let narrow = secure_folder(&folder.join(platform))?;
        install(&narrow, "empty", &platforms::empty_library())?;
        for (_, name) in apis::ALL.iter().flat_map(|api| api.variables).filter(|(name, _)| *name == PRELOAD) {
            unless_exists(symlink("empty", narrow.join(name)))?;
        }
    }
    let mut drop_ins = Vec::new();
    for drop_in in apis::ALL.iter().filter_map(|api| api.drop_in.as_ref()) {
        let (Some((_, bytes)), [soname, alias]) = (drop_in.write(), drop_in.names) else { continue };
        let name = drop_in_folder(&bytes);
        let own = closed_folder(&folder.join(&name))?;
        install(&own, soname, &bytes).with_context(|| format!("cannot write {soname}"))?;
        unless_exists(symlink(soname, own.join(alias)))?;
        drop_ins.push(name);
    }
    Ok(Unpacked { folder, drop_ins })
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// One to which no other user can even add a file.
fn closed_folder(path: &Path) -> anyhow::Result<PathBuf> {
    let folder = secure_folder(path)?;
    ensure!(fs::metadata(&folder)?.mode() & WRITABLE_BY_OTHERS == 0, "other users can write to {}", folder.display());
    Ok(folder)
}

fn unless_exists(made: std::io::Result<()>) -> std::io::Result<()> {
    made.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// Makes `path` from the top down, going on only through folders that no other user controls. The
/// result holds no symbolic link, so what was checked is what gets loaded.
fn secure_folder(path: &Path) -> anyhow::Result<PathBuf> {
    if let (Some(parent), Some(name), false) = (path.parent(), path.file_name(), path.exists()) {
        let new = secure_folder(parent)?.join(name);
        // Whatever the umask, since a container's user is not ours.
        let made = DirBuilder::new().mode(MODE).create(&new);
        unless_exists(made.and_then(|()| fs::set_permissions(&new, Permissions::from_mode(MODE))))
            .with_context(|| format!("cannot make {}", new.display()))?;
    }
    // A link of someone else's could lead to any folder of ours.
    for step in path.ancestors() {
        ensure!(is_trusted(&fs::symlink_metadata(step)?), "{} belongs to another user", step.display());
    }
    let real = path.canonicalize()?;
    for folder in real.ancestors() {
        let metadata = fs::symlink_metadata(folder)?;
        ensure!(is_trusted(&metadata), "{} belongs to another user", folder.display());
        // In a sticky folder such as /tmp, others can add entries but not move ours.
        let is_sticky = metadata.mode() & Mode::SVTX.bits() != 0;
        ensure!(
            metadata.mode() & WRITABLE_BY_OTHERS == 0 || is_sticky || is_an_empty_dir(folder),
            "other users can write to {}",
            folder.display()
        );
    }
    Ok(real)
}

/// Its mode is 0777, but only the containers of its pod can reach it.
fn is_an_empty_dir(folder: &Path) -> bool {
    let mut mounts = procfs::process::Process::myself().and_then(|own| own.mountinfo()).into_iter().flatten();
    mounts.rfind(|mount| mount.mount_point == folder).is_some_and(|mount| mount.root.contains(EMPTY_DIRS))
}

fn is_trusted(metadata: &fs::Metadata) -> bool {
    [0, geteuid().as_raw()].contains(&metadata.uid())
}

/// By renaming, since running programs may have the old file mapped.
pub fn install(folder: &Path, name: &str, bytes: &[u8]) -> std::io::Result<()> {
    let path = folder.join(name);
    let is_safe = |file: fs::Metadata| file.is_file() && is_trusted(&file) && file.mode() & WRITABLE_BY_OTHERS == 0;
    if fs::symlink_metadata(&path).is_ok_and(is_safe) && fs::read(&path).is_ok_and(|found| found == bytes) {
        return Ok(());
    }
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(MODE))?;
    file.persist(path)?;
    Ok(())
}
