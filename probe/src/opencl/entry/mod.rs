//! This code is linked twice. `libaccel_probe.so` exports [`layer`]. The other file exports [`shim`], is installed as
//! the preloaded library and as `libOpenCL.so.1`, and sends calls through the layer as a loader would. Apart, the
//! layer's symbols cannot displace another layer's. For an Android app it is linked once, with all exports.

mod layer;
mod runtime;
mod shim;
