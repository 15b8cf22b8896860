//! What a device is, from queries that its version and extensions promise will work: a failed one
//! would fire the program's error callback.

use accel_protocol::{DeviceKind, PciAddress};
use opencl_sys::{
    CL_DEVICE_EXTENSIONS, CL_DEVICE_NAME, CL_DEVICE_PARENT_DEVICE, CL_DEVICE_PCI_BUS_ID_NV, CL_DEVICE_PCI_BUS_INFO_KHR,
    CL_DEVICE_PCI_SLOT_ID_NV, CL_DEVICE_TOPOLOGY_AMD, CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
    CL_DEVICE_VENDOR, CL_DEVICE_VERSION,
};

use super::arguments::Handle;
use super::functions::Slot::clGetDeviceInfo;
use super::route::Call;

const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400a;
const MAX_PARTITION_DEPTH: usize = 8;

/// How to ask whether a command has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// By its status, unless a `clFinish` has said so already.
    Status,
    /// By its status in any case. Intel's FPGA runtime gives an end time even where there is none.
    StatusAlways,
    /// By its end time. A status query makes Intel's GPU driver flush, and AMD's enqueue a marker.
    EndTime,
}

pub struct DeviceDescription {
    pub name: String,
    pub vendor: String,
    pub kind: DeviceKind,
    pub pci: Option<PciAddress>,
    pub completion: Completion,
    pub has_thermometer: bool,
}

impl Call {
    /// The physical device that a sub-device is part of. Unlike a sub-device's, its handle is never reused.
    pub unsafe fn whole_device(&self, device: Handle) -> Handle {
        // SAFETY: the device is the program's.
        let version = unsafe { self.text(clGetDeviceInfo, device, CL_DEVICE_VERSION) };
        if version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1") {
            return device;
        }
        // SAFETY: a sub-device keeps its parent alive.
        let parent = |child: &Handle| unsafe { self.info::<Handle>(clGetDeviceInfo, *child, CL_DEVICE_PARENT_DEVICE) };
        let line = std::iter::successors(Some(device), |child| parent(child).filter(|parent| !parent.is_null()));
        line.take(MAX_PARTITION_DEPTH).last().unwrap_or(device)
    }

    pub unsafe fn describe(&self, device: Handle) -> DeviceDescription {
        // SAFETY: the device is the program's.
        let text = |name| unsafe { self.text(clGetDeviceInfo, device, name) };
        let [name, vendor, version, extensions] =
            [CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION, CL_DEVICE_EXTENSIONS].map(text);
        let identity = format!("{name} {vendor} {version}").to_ascii_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| identity.contains(word));
        // SAFETY: as above.
        let kind = match unsafe { self.info::<u64>(clGetDeviceInfo, device, CL_DEVICE_TYPE) }.unwrap_or(0) {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ if mentions(&["fpga", "altera", "xilinx"]) => DeviceKind::Fpga,
            _ => DeviceKind::Accelerator,
        };
        // Altera's runtimes answer the query without listing the extension.
        let altera_board = kind == DeviceKind::Fpga && mentions(&["altera", "intel"]) && !mentions(&["emulat"]);
        DeviceDescription {
            // SAFETY: as above.
            pci: unsafe { self.pci_address(device, &extensions) },
            completion: match kind {
                DeviceKind::Gpu if mentions(&["intel", "advanced micro devices"]) => Completion::EndTime,
                DeviceKind::Fpga | DeviceKind::Accelerator => Completion::StatusAlways,
                _ => Completion::Status,
            },
            has_thermometer: altera_board || extensions.contains("cl_altera_device_temperature"),
            name: if name.is_empty() { "OpenCL device".to_owned() } else { name },
            vendor,
            kind,
        }
    }

    unsafe fn pci_address(&self, device: Handle, extensions: &str) -> Option<PciAddress> {
        // SAFETY: the device is the program's.
        let number = |name| unsafe { self.info::<u32>(clGetDeviceInfo, device, name) };
        let [domain, bus, slot, function] = if extensions.contains("cl_khr_pci_bus_info") {
            // SAFETY: as above.
            unsafe { self.info(clGetDeviceInfo, device, CL_DEVICE_PCI_BUS_INFO_KHR) }?
        } else if extensions.contains("cl_nv_device_attribute_query") {
            let (bus, slot) = (number(CL_DEVICE_PCI_BUS_ID_NV)?, number(CL_DEVICE_PCI_SLOT_ID_NV)?);
            [number(CL_DEVICE_PCI_DOMAIN_ID_NV).unwrap_or(0), bus, slot >> 3, slot & 7]
        } else if extensions.contains("cl_amd_device_attribute_query") {
            // SAFETY: as above.
            let [.., bus, slot, function]: [u8; 24] =
                unsafe { self.info(clGetDeviceInfo, device, CL_DEVICE_TOPOLOGY_AMD) }?;
            [0, bus, slot, function].map(u32::from)
        } else {
            return None;
        };
        let byte = |value: u32| u8::try_from(value).ok();
        Some(PciAddress { domain, bus: byte(bus)?, device: byte(slot)?, function: byte(function)? })
    }
}
