# shellcheck shell=bash
# Sourced by the scripts beside it, from the project's root.

ARM_LINUX=aarch64-unknown-linux-gnu
ARM_ANDROID=aarch64-linux-android
CONDA_RUST=1.93.1
PROBE_GLIBC=2.17

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need COMMAND DEBIAN_PACKAGE
need() {
    command -v "$1" >/dev/null || fail "$1 is missing; on Debian, install $2"
}

has_targets() {
    local target
    for target; do
        [[ -d $(rustc --print target-libdir --target "$target") ]] || return 1
    done
}

# use_cross_toolchain TARGET...
# Keeps the usual Rust if it has the targets, and otherwise puts conda-forge's first on the path.
use_cross_toolchain() {
    need aarch64-linux-gnu-gcc "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    # Apart from the usual builds, which another compiler would spoil.
    export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/cross
    has_targets "$@" && return

    local prefix=${ACCEL_CROSS_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/accel-exporter/rust-$CONDA_RUST}
    if [[ ! -x $prefix/bin/cargo ]]; then
        command -v micromamba >/dev/null || fail "Rust lacks a target; run: rustup target add $*"
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
            "rust=$CONDA_RUST" "rust-std-$ARM_LINUX" "rust-std-$ARM_ANDROID"
    fi
    export PATH=$prefix/bin:$PATH
    has_targets "$@" || fail "$prefix is incomplete; remove it and run again"
}

# use_probe_linker ARCHITECTURE
# The probe is loaded in containers far older than their host, so it is linked against conda-forge's old glibc.
use_probe_linker() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/accel-exporter/glibc-$PROBE_GLIBC-$1 platform=linux-${1/x86_64/64}
    export ACCEL_EXPORTER_PROBE_LINKER=$prefix/bin/$1-conda-linux-gnu-gcc
    [[ ! -x $ACCEL_EXPORTER_PROBE_LINKER ]] || return 0
    command -v micromamba >/dev/null || fail "micromamba is missing; it fetches glibc $PROBE_GLIBC for the probe"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
        "gcc_impl_$platform=14" "sysroot_$platform=$PROBE_GLIBC"
    # It would have the probe look for libraries in this folder, on every machine.
    rm -f "$prefix"/lib/gcc/*/*/specs
}
