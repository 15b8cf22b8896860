//! How a hook is written.

use crate::opencl::functions::Slot;

pub struct Hook {
    pub name: &'static str,
    pub slot: Slot,
    pub address: usize,
}

/// Defines hooks, and `hooks(route)`, which lists them as bound to one route. A body gets the program's
/// arguments, the [`Call`](crate::opencl::route::Call), and `next`, the function beneath the hook.
macro_rules! hooks {
    ($(
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty = |$call:ident, $next:ident| $body:expr;
    )*) => {
        pub fn hooks(route: &$crate::opencl::route::Route) -> Vec<$crate::opencl::hooks::define::Hook> {
            use $crate::opencl::{functions::Slot, route::{MAX_ROUTES, Route}};
            vec![$({
                type Function = unsafe extern "C" fn($($type),*) -> $result;

                unsafe extern "C" fn on<const ROUTE: usize>($($argument: $type),*) -> $result {
                    // SAFETY: the arguments are the program's.
                    unsafe { hook($($argument,)* Route::at(ROUTE)) }
                }

                #[inline(never)]
                #[allow(clippy::too_many_arguments)]
                unsafe fn hook($($argument: $type,)* route: &'static Route) -> $result {
                    // SAFETY: a hook is only installed over a function of its name, and the program vouches for its
                    // arguments as it would to that one. A body reads an array only after the driver accepted it.
                    unsafe {
                        let next = std::mem::transmute::<usize, Function>(route.next(Slot::$name));
                        let $next = |$($argument: $type),*| next($($argument),*);
                        match route.enter() {
                            Some(ref $call) => $body,
                            None => $next($($argument),*),
                        }
                    }
                }

                let by_route: [Function; MAX_ROUTES] =
                    [on::<0>, on::<1>, on::<2>, on::<3>, on::<4>, on::<5>, on::<6>, on::<7>, on::<8>, on::<9>, on::<10>, on::<11>];
                let address = by_route[route.index()] as usize;
                $crate::opencl::hooks::define::Hook { name: stringify!($name), slot: Slot::$name, address }
            }),*]
        }
    };
}
pub(super) use hooks;
