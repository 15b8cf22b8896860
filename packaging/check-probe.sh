#!/usr/bin/env bash
# Fails if a library of the probe would not load in the oldest containers that it is promised to.
set -euo pipefail
# shellcheck source=packaging/toolchain.sh
source "$(dirname "$0")/toolchain.sh"

[[ $# -gt 0 ]] || fail "usage: packaging/check-probe.sh LIBRARY..."
need readelf binutils

for library; do
    # Names without a number, such as GLIBC_ABI_DT_RELR, sort last.
    newest=$(readelf --version-info "$library" | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -V | tail -n 1) ||
        fail "$library names no glibc version"
    printf '%s\n' "$newest" "GLIBC_$PROBE_GLIBC" | sort -V -C || fail "$library needs $newest, past $PROBE_GLIBC"
    if readelf --dynamic "$library" | grep -E 'NEEDED|RPATH|RUNPATH' | grep -vE '\[(lib(c|dl|pthread|rt)\.so|ld-linux)'; then
        fail "$library needs more than glibc"
    fi
done
echo "ok: the probe needs no more than glibc $PROBE_GLIBC"
