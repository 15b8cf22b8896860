//! Vulkan: an implicit layer, which the loader finds through the folders for settings.

use super::api::Api;

/// The loader reads these before `XDG_DATA_DIRS`, so the probe comes above an overlay, and does not time its work.
const FOLDERS: &str = "XDG_CONFIG_DIRS";
/// The layer passes on what it does not know, and some loaders leave out one that claims less than the program.
const MANIFEST: &str = r#"{
  "file_format_version": "1.1.2",
  "layer": {
    "name": "VK_LAYER_ACCEL_probe",
    "type": "GLOBAL",
    "library_path": "../../../libaccel_probe.so",
    "api_version": "1.4.0",
    "implementation_version": "1",
    "description": "accel-exporter's probe",
    "functions": { "vkNegotiateLoaderLayerInterfaceVersion": "accel_probe_vulkan_negotiate" },
    "disable_environment": { "ACCEL_EXPORTER_NO_VULKAN": "1" }
  }
}
"#;

pub static API: Api = Api {
    files: &[("xdg/vulkan/implicit_layer.d/accel_probe.json", MANIFEST.as_bytes())],
    links: &[],
    variables: &[(FOLDERS, "xdg")],
    defaults: &[(FOLDERS, "/etc/xdg")],
    drop_in: None,
    why_silent,
};

fn why_silent(program: &str) -> Option<&'static str> {
    let words = ["libvulkan", "vkCreateInstance", "import wgpu", "import ncnn"];
    words.iter().any(|word| program.contains(word)).then_some(
        "The program knows Vulkan but made no device that the probe saw. It may have found none (try `vulkaninfo`), \
         or loaded the driver without Vulkan's loader, as ncnn does if VK_ICD_FILENAMES or VK_DRIVER_FILES is set.",
    )
}
