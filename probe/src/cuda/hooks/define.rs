//! How a hook is written.

use std::sync::atomic::AtomicUsize;

/// Each array is for the plain export, and for the one in which stream 0 is the thread's own.
pub struct Hook {
    pub name: &'static str,
    pub addresses: [usize; 2],
    pub next: &'static [AtomicUsize; 2],
}

/// Defines hooks, and `hooks()`, which lists them. A body gets the program's arguments; `next`, which passes them to
/// the driver; and `on`, which makes a [`Stream`](crate::cuda::handles::Stream) of a handle.
macro_rules! hooks {
    ($(
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) = |$next:ident $(, $on:ident)?| $body:expr;
    )*) => {
        pub fn hooks() -> Vec<$crate::cuda::hooks::define::Hook> {
            use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
            vec![$({
                type Function = unsafe extern "C" fn($($type),*) -> $crate::cuda::driver::Status;
                static NEXT: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

                unsafe extern "C" fn entry<const PER_THREAD: bool>($($argument: $type),*) -> $crate::cuda::driver::Status {
                    // SAFETY: a hook is only installed over the export of its name, and the program vouches for its
                    // arguments as it would to that one.
                    unsafe {
                        let next = std::mem::transmute::<usize, Function>(NEXT[usize::from(PER_THREAD)].load(Relaxed));
                        let $next = move || next($($argument),*);
                        // Look-ups stay hooked, or what they give could not be switched on.
                        #[cfg(feature = "switch")]
                        if $crate::os::switch::is_off() && !stringify!($name).starts_with("cuGet") {
                            return $next();
                        }
                        $(let $on = |stream| $crate::cuda::handles::Stream::new(stream, PER_THREAD);)?
                        $body
                    }
                }

                let addresses = [entry::<false> as Function as usize, entry::<true> as Function as usize];
                $crate::cuda::hooks::define::Hook { name: stringify!($name), addresses, next: &NEXT }
            }),*]
        }
    };
}
pub(super) use hooks;
