//! Where the dynamic linker would have looked for a library that a drop-in has displaced.

use std::path::PathBuf;

use accel_protocol::ld_cache;

use super::library::{Library, loaded_files, own_file};

const SYSTEM_FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

pub fn each_loaded<T>(ask: impl Fn(Library) -> Option<T>) -> impl Iterator<Item = T> {
    loaded_files().into_iter().filter_map(move |file| {
        let library = Library::find(&file)?;
        let answer = ask(library);
        library.close();
        answer
    })
}

/// The file that `variable` names, if it is set.
pub fn chosen(variable: &str) -> Option<Vec<PathBuf>> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(|path| vec![path.into()])
}

pub fn in_library_path(names: &[&str]) -> Vec<PathBuf> {
    let listed = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let listed: Vec<_> = std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty()).collect();
    files_in(&listed, names)
}

/// In glibc's order. They are whole paths, since the bare name would give the drop-in again.
pub fn candidates(names: &[&str]) -> Vec<PathBuf> {
    // This library has no run path, so whatever else another library searches is that library's own.
    let common = own_file().and_then(|own| Library::find(&own)).map(Library::search_folders).unwrap_or_default();
    // The linker keeps to the library path that the process began with, whatever the program has set it to since.
    let is_searched = |file: &PathBuf| common.is_empty() || common.iter().any(|folder| file.parent() == Some(folder));
    let (mut paths, added): (Vec<_>, Vec<_>) = in_library_path(names).into_iter().partition(is_searched);
    let (system, first_path): (Vec<_>, Vec<_>) =
        common.iter().cloned().partition(|folder| SYSTEM_FOLDERS.iter().any(|root| folder.starts_with(root)));
    paths.extend(files_in(&first_path, names));
    let searched = each_loaded(|library| Some(library.search_folders())).flatten();
    let run_paths: Vec<_> = searched.filter(|folder| !common.contains(folder)).collect();
    paths.extend(files_in(&run_paths, names));
    let cache = std::fs::read(ld_cache::FILE).unwrap_or_default();
    paths.extend(names.iter().flat_map(|name| ld_cache::paths(&cache, name)));
    paths.extend(files_in(&system, names));
    paths.extend(files_in(&["/usr/local/lib".into(), "/usr/lib".into()], names));
    [paths, added].concat()
}

pub fn files_in(folders: &[PathBuf], names: &[&str]) -> Vec<PathBuf> {
    folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
}
