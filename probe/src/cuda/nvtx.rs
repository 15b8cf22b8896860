//! NVTX's ranges, of which the user may name one as the frame. They need no driver.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::core::panic::catch_panic;
use crate::core::primary;
use crate::core::ranges::{self, Stack};

const CALLBACKS_TABLE: u32 = 1;
const CORE_MODULE: c_int = 1;
const DOMAINS_MODULE: c_int = 5;
const WIDE_MESSAGE: i32 = 2;
const REGISTERED_MESSAGE: i32 = 3;
/// Some bindings register the name of every range, step number and all.
const MOST_REGISTERED_BYTES: usize = 1 << 20;
const BYTES_FOR_AN_ENTRY: usize = 64;

type GetTable = unsafe extern "C" fn(u32) -> *const Callbacks;

#[repr(C)]
pub struct Callbacks {
    size: usize,
    get_slots: unsafe extern "C" fn(c_int, *mut *const *mut usize, *mut u32) -> c_int,
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    _version_category_and_color: [u32; 4],
    _payload: [u64; 2],
    kind: i32,
    message: usize,
}

thread_local! {
    static STACK: RefCell<Stack> = RefCell::default();
}

/// Each library that uses NVTX calls it once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn InitializeInjectionNvtx2(get_table: GetTable) -> c_int {
    type Attach = unsafe extern "C" fn(GetTable) -> c_int;
    let primary = catch_panic(|| primary::symbol(c"accel_probe_cuda_nvtx")).flatten().unwrap_or(0);
    // SAFETY: it is the function below, or 0.
    unsafe { std::mem::transmute::<usize, Option<Attach>>(primary).unwrap_or(accel_probe_cuda_nvtx)(get_table) }
}

/// NVTX itself turns the functions that are left empty into ones that do nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn accel_probe_cuda_nvtx(get_table: GetTable) -> c_int {
    macro_rules! slots {
        ($($slot:literal $function:expr),*) => { &[$(($slot, $function as *const () as usize)),*] };
    }
    let core: &[(usize, usize)] = slots![
        4 start::<EXTENDED>, 5 start::<NARROW>, 6 start::<WIDE>, 7 end,
        8 push::<EXTENDED>, 9 push::<NARROW>, 10 push::<WIDE>, 11 pop
    ];
    let domains: &[(usize, usize)] = slots![
        2 start_in, 3 end_in, 4 push_in, 5 pop,
        10 register::<NARROW>, 11 register::<WIDE>, 12 create_domain, 13 create_domain
    ];
    // SAFETY: NVTX gives its table of callbacks, and for each module that many places for functions of these shapes.
    unsafe {
        let Some(callbacks) = get_table(CALLBACKS_TABLE).as_ref() else { return 0 };
        for (module, functions) in [(CORE_MODULE, core), (DOMAINS_MODULE, domains)] {
            let (mut slots, mut count) = (std::ptr::null(), 0);
            if (callbacks.get_slots)(module, &raw mut slots, &raw mut count) != 0 {
                for (slot, function) in functions.iter().filter(|(slot, _)| *slot < count as usize) {
                    slots.add(*slot).read().as_mut().into_iter().for_each(|place| *place = *function);
                }
            }
        }
    }
    1
}

// The ways in which a range's name is given. The first two are also kinds of message.
const NARROW: i32 = 1;
const WIDE: i32 = WIDE_MESSAGE;
const EXTENDED: i32 = -1;

/// `message` is null, or what `kind` says.
unsafe fn name(kind: i32, message: usize) -> String {
    // SAFETY: the caller vouches for it. A registered one came from `register`.
    let whole = unsafe {
        match kind {
            _ if message == 0 => String::new(),
            NARROW => CStr::from_ptr(message as *const c_char).to_string_lossy().into_owned(),
            WIDE => {
                let codes = (0..).map(|index| *(message as *const u32).add(index)).take_while(|code| *code != 0);
                codes.filter_map(char::from_u32).collect()
            }
            REGISTERED_MESSAGE => (*(message as *const String)).clone(),
            EXTENDED => Some(&*(message as *const Attributes))
                .filter(|attributes| attributes.kind != EXTENDED)
                .map_or(String::new(), |attributes| name(attributes.kind, attributes.message)),
            _ => String::new(),
        }
    };
    whole[..whole.floor_char_boundary(accel_protocol::MAX_NAME_BYTES)].into()
}

unsafe extern "C" fn start<const KIND: i32>(message: usize) -> u64 {
    // SAFETY: the message is the program's.
    catch_panic(|| ranges::begin(&unsafe { name(KIND, message) }, [])).unwrap_or(ranges::UNREPORTED)
}

extern "C" fn end(id: u64) {
    catch_panic(|| ranges::end(id));
}

/// Gives the range's depth, as `pop` does.
unsafe extern "C" fn push<const KIND: i32>(message: usize) -> c_int {
    // SAFETY: the message is the program's.
    with_stack(|stack| Some(stack.push(|| unsafe { name(KIND, message) })))
}

extern "C" fn pop() -> c_int {
    with_stack(|stack| stack.pop().map(ranges::end).map(|()| stack.depth()))
}

/// A thread that is ending has no stack any more.
fn with_stack(work: impl FnOnce(&mut Stack) -> Option<usize>) -> c_int {
    let depth = catch_panic(|| STACK.try_with(|stack| work(&mut *stack.try_borrow_mut().ok()?)).ok()?);
    depth.flatten().map_or(-1, |depth| depth as c_int)
}

unsafe extern "C" fn start_in(_domain: usize, attributes: usize) -> u64 {
    // SAFETY: the attributes are the program's.
    unsafe { start::<EXTENDED>(attributes) }
}

extern "C" fn end_in(_domain: usize, id: u64) {
    end(id);
}

unsafe extern "C" fn push_in(_domain: usize, attributes: usize) -> c_int {
    // SAFETY: the attributes are the program's.
    unsafe { push::<EXTENDED>(attributes) }
}

/// Past the limit, all that is kept of a name is whether it is a frame's.
unsafe extern "C" fn register<const KIND: i32>(_domain: usize, message: usize) -> *const String {
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    static NO_NAME: String = String::new();
    let kept = catch_panic(|| {
        // SAFETY: the message is the program's.
        let name = unsafe { name(KIND, message) };
        if BYTES.fetch_add(name.len() + BYTES_FOR_AN_ENTRY, Relaxed) > MOST_REGISTERED_BYTES {
            return ranges::chosen_prefix(&name);
        }
        Some(Box::leak(Box::new(name)))
    });
    kept.flatten().unwrap_or(&NO_NAME)
}

/// Libraries take a null domain to mean that nobody listens.
extern "C" fn create_domain() -> usize {
    1
}
