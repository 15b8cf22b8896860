//! Arrays and `pNext` chains, and the structures by which the loader links one layer to the next.

use std::ffi::c_void;

use ash::vk;

const LINK: i32 = 0;
const DATA_CALLBACK: i32 = 1;

/// Gives a command buffer that a layer has allocated its dispatch key.
pub type SetLoaderData = unsafe extern "system" fn(vk::Device, vk::CommandBuffer) -> vk::Result;

/// `VkLayerDeviceLink`. An instance's begins with the same two fields.
#[repr(C)]
pub struct Link {
    next: *const Link,
    pub instance_lookup: vk::PFN_vkGetInstanceProcAddr,
    pub device_lookup: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo {
    kind: vk::StructureType,
    next: *const c_void,
    function: i32,
    value: *const c_void,
}

/// With a count of 0, the pointer may be anything.
pub unsafe fn array<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the caller vouches for that many.
        Ok(count @ 1..) if !first.is_null() => unsafe { std::slice::from_raw_parts(first, count) },
        _ => &[],
    }
}

pub unsafe fn structures(first: *const c_void) -> impl Iterator<Item = (vk::StructureType, *const c_void)> {
    let read = |at: *const c_void| {
        // SAFETY: each structure of a chain begins so.
        unsafe { at.cast::<vk::BaseInStructure>().as_ref() }.map(|base| (base.s_type, at, base.p_next))
    };
    std::iter::successors(read(first), move |(.., next)| read(next.cast())).map(|(kind, at, _)| (kind, at))
}

pub unsafe fn find<'a, T: vk::TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    // SAFETY: its tag says what it is.
    unsafe { structures(first).find(|(kind, _)| *kind == T::STRUCTURE_TYPE).map(|(_, at)| &*at.cast()) }
}

unsafe fn loader_info(first: *const c_void, kind: vk::StructureType, function: i32) -> Option<*mut LoaderInfo> {
    // SAFETY: as above.
    unsafe {
        let of_the_loader = structures(first).filter(|(own, _)| *own == kind);
        of_the_loader.map(|(_, at)| at.cast::<LoaderInfo>().cast_mut()).find(|info| (**info).function == function)
    }
}

/// This layer's link. The chain is left with the next layer's.
pub unsafe fn take_link<'a>(first: *const c_void, kind: vk::StructureType) -> Option<&'a Link> {
    // SAFETY: the loader makes the structure for each layer to advance.
    unsafe {
        let info = loader_info(first, kind, LINK)?;
        (*info).value.cast::<Link>().as_ref().inspect(|link| (*info).value = link.next.cast())
    }
}

pub unsafe fn data_callback(first: *const c_void) -> Option<SetLoaderData> {
    // SAFETY: for this function, the value is that callback.
    unsafe {
        let info = loader_info(first, vk::StructureType::LOADER_DEVICE_CREATE_INFO, DATA_CALLBACK)?;
        std::mem::transmute::<*const c_void, Option<SetLoaderData>>((*info).value)
    }
}
