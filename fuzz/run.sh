#!/usr/bin/env bash
# fuzz/run.sh [SECONDS [TARGET...]] runs each target for that long. It needs a C++ compiler for libFuzzer.
# A finding is saved in fuzz/artifacts/TARGET; give that file to the target's binary to see it again.
# fuzz/run.sh --lint only checks the targets' code.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename --suffix=.rs targets/*.rs)

cp manifest.toml Cargo.toml
# The same versions as the product.
cp ../Cargo.lock .
export ACCEL_EXPORTER_EMBED_PROBE=0
if [[ $* == --lint ]]; then
    cargo fmt --check
    exec cargo clippy --target-dir ../target -- -D warnings
fi

# No sanitizer, so stable Rust will do: the parsers have no unsafe code. Overflow checks are on.
coverage=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares})
flags=("${coverage[@]}" --cfg fuzzing -Cllvm-args=-{simplifycfg-branch-fold-threshold=0,sanitizer-coverage-stack-depth})
RUSTFLAGS="${flags[*]} -Cdebug-assertions -Ccodegen-units=16" \
    cargo build --release --bins --target "$(rustc --print host-tuple)" --target-dir target

status=0
for target in "${targets[@]}"; do
    mkdir -p "corpus/$target" "artifacts/$target"
    "target/$(rustc --print host-tuple)/release/$target" "corpus/$target" -artifact_prefix="artifacts/$target/" \
        -max_total_time="$seconds" -max_len=16384 -timeout=20 -rss_limit_mb=1024 -verbosity=0 -print_funcs=0 \
        -print_final_stats=1 2>&1 | sed -u -e '/^###### Recommended/,/^###### End/d' -e '/Failed to find function/d' \
        -e "s/^/$target: /" || status=1
done
exit "$status"
