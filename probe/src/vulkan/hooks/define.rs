//! How a hook is written.

use std::ffi::CStr;

pub type Hook = (&'static CStr, *const ());

/// Defines hooks, and `hooks()`, which lists them. A body gets the program's arguments, of which the first is a
/// dispatchable handle; its [`Device`](crate::vulkan::device::Device); and the function beneath the hook.
macro_rules! hooks {
    ($(
        fn $name:ident($first:ident: $handle:ty $(, $argument:ident: $type:ty)* $(,)?) $(-> $result:ty)? =
            |$device:ident, $next:ident| $body:expr;
    )*) => {
        pub fn hooks() -> Vec<$crate::vulkan::hooks::define::Hook> {
            vec![$({
                unsafe extern "system" fn hook($first: $handle $(, $argument: $type)*) $(-> $result)? {
                    // SAFETY: a hook is only given out for a function of its name, and the program vouches for its
                    // arguments as it would to that one. A body reads what a call makes only after it has succeeded.
                    unsafe {
                        let found = $crate::vulkan::device::DEVICES.get($first);
                        let Some(($device, $next)) = found.and_then(|device| Some((device, device.next.$name?))) else {
                            return $(<$result>::ERROR_UNKNOWN)?;
                        };
                        $body
                    }
                }
                ($crate::vulkan::functions::name!($name), hook as *const ())
            }),*]
        }
    };
}
pub(super) use hooks;
