//! Which kernel a compute pipeline or shader object stands for.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::hash::Hasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::shorten;
use ash::vk::{self, Handle};
use fnv::FnvHasher;

use super::chain::{array, find};
use crate::core::key_cache::KeyCache;
use crate::core::lock::Lock;
use crate::core::operations::{self, Operation};

const FORGOTTEN: u16 = u16::MAX;
/// Large and odd, so that no key comes back.
const SALT_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

static OPERATION_IDS: KeyCache<512> = KeyCache::new();
static SALT: AtomicU64 = AtomicU64::new(0);

/// Handles of different types may be equal.
type Object = (vk::ObjectType, u64);

/// One device's. The tables hold no more entries than the program has objects.
pub struct Kernels {
    device: Option<u8>,
    salt: u64,
    /// The hash of each one's code, since a pipeline may outlive its module.
    modules: Lock<BTreeMap<vk::ShaderModule, u64>>,
    /// A name is registered only once it is bound, by when any debug name has come.
    names: Lock<BTreeMap<Object, Box<str>>>,
}

#[inline(always)]
pub fn object<H: Handle>(handle: H) -> Object {
    (H::TYPE, handle.as_raw())
}

pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

impl Kernels {
    pub fn new(device: Option<u8>) -> Self {
        let (modules, names) = (Lock::new(BTreeMap::new()), Lock::new(BTreeMap::new()));
        Self { device, salt: SALT.fetch_add(SALT_STEP, Relaxed), modules, names }
    }

    #[inline(always)]
    fn key(&self, (kind, handle): Object) -> u64 {
        self.salt.wrapping_add(handle) ^ (kind.as_raw() as u64).wrapping_mul(SALT_STEP)
    }

    #[inline(always)]
    pub fn operation(&self, object: Object) -> Option<&'static Operation> {
        let known = OPERATION_IDS.get(self.key(object)).and_then(|id| operations::get(id.into()));
        known.or_else(|| self.look_up(object))
    }

    #[cold]
    fn look_up(&self, object: Object) -> Option<&'static Operation> {
        let name = self.names.with(|names| names.get(&object).cloned()).unwrap_or_default();
        let operation = operations::find_or_add(operations::name_kernel(hash(name.as_bytes()), &name)?, self.device?)?;
        OPERATION_IDS.insert(self.key(object), operation.id);
        Some(operation)
    }

    pub unsafe fn add_module(&self, module: vk::ShaderModule, info: &vk::ShaderModuleCreateInfo) {
        // SAFETY: the driver has accepted it.
        let code = unsafe { hash_of_module(info) };
        self.modules.with(|modules| modules.insert(module, code));
    }

    pub fn remove_module(&self, module: vk::ShaderModule) {
        self.modules.with(|modules| modules.remove(&module));
    }

    pub unsafe fn add_pipeline(&self, pipeline: vk::Pipeline, stage: &vk::PipelineShaderStageCreateInfo) {
        let of_module = self.modules.with(|modules| modules.get(&stage.module).copied());
        // SAFETY: the driver has accepted the stage, to which its code may be chained, or the driver's identifier for it.
        unsafe {
            let code = of_module.or_else(|| find(stage.p_next).map(|info| hash_of_module(info)));
            let code = code.or_else(|| {
                let given = find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>(stage.p_next)?;
                Some(hash(array(given.p_identifier, given.identifier_size)))
            });
            self.add(object(pipeline), code.unwrap_or(0), stage.p_name, stage.p_specialization_info);
        }
    }

    /// Under its entry point and a hash, which is the same in every run.
    pub unsafe fn add(&self, object: Object, code: u64, entry: *const c_char, given: *const vk::SpecializationInfo) {
        let mut hasher = FnvHasher::with_key(code);
        // SAFETY: the driver has accepted them.
        let entry = unsafe {
            if let Some(given) = given.as_ref() {
                let data = array(given.p_data.cast::<u8>(), given.data_size);
                // The bytes between constants may be anything.
                for constant in array(given.p_map_entries, given.map_entry_count) {
                    let value = data.get(constant.offset as usize..).and_then(|rest| rest.get(..constant.size));
                    hasher.write(&constant.constant_id.to_le_bytes());
                    hasher.write(value.unwrap_or_default());
                }
            }
            if entry.is_null() { c"main" } else { CStr::from_ptr(entry) }
        };
        let hash = hasher.finish();
        let name = format!("{}~{:08x}", entry.to_string_lossy(), (hash ^ hash >> 32) as u32);
        self.names.with(|names| names.insert(object, shorten(&name).into()));
        self.forget(object);
    }

    /// Other objects' names are not kept.
    pub fn rename(&self, object: Object, name: &str) {
        self.names.with(|names| names.get_mut(&object).map(|own| *own = shorten(name).into()));
        self.forget(object);
    }

    pub fn remove(&self, object: Object) {
        self.names.with(|names| names.remove(&object));
        self.forget(object);
    }

    fn forget(&self, object: Object) {
        if OPERATION_IDS.get(self.key(object)).is_some() {
            OPERATION_IDS.insert(self.key(object), FORGOTTEN);
        }
    }
}

unsafe fn hash_of_module(info: &vk::ShaderModuleCreateInfo) -> u64 {
    // SAFETY: the size is in bytes.
    hash(unsafe { array(info.p_code.cast(), info.code_size) })
}
