//! Which kernel a function's handle stands for.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Arc;

use corosensei::stack::DefaultStack;

use super::driver::{self, Handle, ask};
use super::names;
use crate::core::lock::Lock;
use crate::core::operations::{self, Subject};
use crate::os::process::uninterrupted;

/// Only for drivers that do not tell names. Loaded eagerly, a framework has far more kernels than it launches.
const MOST_REMEMBERED_BYTES: usize = 2 << 20;
const BYTES_FOR_AN_ENTRY: usize = 64;
/// Several times what the deepest symbol takes. Only what is used becomes memory.
const DEMANGLING_STACK: usize = 4 << 20;

struct Remembered {
    symbols: BTreeMap<Handle, Arc<[u8]>>,
    bytes: usize,
}

static REMEMBERED: Lock<Remembered> = Lock::new(Remembered { symbols: BTreeMap::new(), bytes: 0 });
static NAMES: Lock<names::Names> = Lock::new(names::Names::new());

/// Also says whether the kernel is new. A launch takes a `CUfunction` or a `CUkernel`, and only the driver knows which.
pub unsafe fn subject(function: Handle) -> Option<(Subject, bool)> {
    (function != 0).then_some(())?;
    // SAFETY: the handle is the program's, and its name lives as long as it does.
    let told = [driver::function_name, driver::kernel_name].into_iter().find_map(|get| unsafe {
        let name: *const c_char = ask(|name| get(name, function))?;
        (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes())
    });
    let remembered = remembered(function);
    by_symbol(told.or(remembered.as_deref()).unwrap_or_default())
}

/// A symbol is demangled once, however often its module is loaded.
pub fn by_symbol(symbol: &[u8]) -> Option<(Subject, bool)> {
    let hash = names::hash(symbol);
    operations::kernel(hash).map(|subject| (subject, false)).or_else(|| {
        let readable =
            on_own_stack(|| names::readable(symbol)).unwrap_or_else(|| String::from_utf8_lossy(symbol).into());
        Some((operations::name_kernel(hash, &NAMES.with(|names| names.distinct(readable, hash)))?, true))
    })
}

/// The program's thread may have little left.
fn on_own_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    let mut result = None;
    uninterrupted(|| result = DefaultStack::new(DEMANGLING_STACK).ok().map(|stack| corosensei::on_stack(stack, work)));
    result
}

/// The driver has given this handle for this symbol.
pub fn remember(function: Handle, symbol: Arc<[u8]>) {
    REMEMBERED.with(|known| {
        known.bytes -= known.symbols.remove(&function).map_or(0, |old| old.len() + BYTES_FOR_AN_ENTRY);
        if known.bytes + symbol.len() < MOST_REMEMBERED_BYTES {
            known.bytes += symbol.len() + BYTES_FOR_AN_ENTRY;
            known.symbols.insert(function, symbol);
        }
    });
}

pub fn remembered(function: Handle) -> Option<Arc<[u8]>> {
    REMEMBERED.with(|known| known.symbols.get(&function).cloned())
}
