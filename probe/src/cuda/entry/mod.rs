//! The drop-in `libcuda.so.1` has no code of its own but a constructor, which comes here.

mod attach;
mod symbols;
