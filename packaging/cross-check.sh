#!/usr/bin/env bash
# Builds for aarch64 Linux, runs the unit, fixture and scripted-driver tests there under qemu-user, and checks that the
# exporter and the probe, also as a Vulkan layer, compile for aarch64 Android.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/toolchain.sh

# The integration modules that need no OpenCL driver for Arm.
FIXTURE_TESTS=(hardware:: web::routes::formats web::tls::only_listed probe::{budget,coverage,delivery,transparency}::
    probe::cuda::{reach::,commands::every_kind})
SKIPPED=(
    # doctor starts a copy of itself to look at OpenCL, which qemu-user cannot follow.
    --skip hardware::doctor::each_source_is_found
    # It would measure the emulator's memory.
    --skip probe::budget::with_everything_full
    # It has a program and a preload order of its own.
    --skip probe::transparency::a_launch_from_a_late_destructor
    # QEMU 7.2 itself aborts when the forked child of a threaded program starts a thread.
    --skip probe::transparency::a_forked_child
)

need qemu-aarch64 qemu-user
use_cross_toolchain "$ARM_LINUX" "$ARM_ANDROID"

# Nothing is linked, so no NDK is needed, and any Arm compiler will do for ring's C.
CC_aarch64_linux_android=aarch64-linux-gnu-gcc AR_aarch64_linux_android=aarch64-linux-gnu-ar \
    cargo check --locked --workspace --target "$ARM_ANDROID"
cargo check --locked --package accel-probe --features android-layer --target "$ARM_ANDROID"

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu ACCEL_TEST_CC=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 ACCEL_TEST_RUNNER=qemu-aarch64
cargo test --locked --workspace --target "$ARM_LINUX" --lib
for filter in "${FIXTURE_TESTS[@]}"; do
    listed=$(cargo test --locked --workspace --target "$ARM_LINUX" --test integration -- --list "$filter")
    [[ $listed == *": test"* ]] || fail "no test matches $filter"
done
cargo test --locked --workspace --target "$ARM_LINUX" --test integration -- "${FIXTURE_TESTS[@]}" "${SKIPPED[@]}"
