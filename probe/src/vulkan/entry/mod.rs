//! On Linux a manifest names the layer's one export, so that the probe defines no function of Vulkan's own.

#[cfg(feature = "android-layer")]
mod android;
mod layer;
