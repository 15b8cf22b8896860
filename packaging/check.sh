#!/usr/bin/env bash
# Unpacks what build.sh left in dist/ outside the checkout, and does the main job with each: a program's launches must
# reach a report and a scrape. With --install, run as root on a machine to spare, the .deb is installed and purged.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/toolchain.sh

[[ $# == 0 || $* == --install ]] || fail "usage: packaging/check.sh [--install]"
need curl curl
need systemd-analyze systemd

project=$PWD
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
cc -O2 -Wall -Wextra -Werror bench/soak/steady.c -o "$work/steady" -lOpenCL
cd "$work"
export ACCEL_EXPORTER_ADDRESS=@accel-package-check-$$

eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.2
    done
    fail "gave up on: $*"
}

# serve COMMAND...
serve() {
    : >log
    "$@" --web.listen-address=127.0.0.1:0 2>log &
    server=$!
    eventually grep -q 'listening on 127' log
    address=$(sed -n 's/.*listening on //p' log)
    eventually scrape_has '^accel_cpu_busy_seconds_total'
}

scrape_has() {
    curl --silent --noproxy '*' "http://$address/metrics" >scrape && grep -q "$1" scrape
}

stop() {
    kill "$server"
    wait "$server"
    server=
}

# check_probe COMMAND...
check_probe() {
    local folder libraries
    folder=$(mktemp -d -p "$work")
    "$@" env --probe-dir "$folder" >/dev/null
    mapfile -t libraries < <(find "$folder" -type f -name '*.so*' -not -path '*/driver-*')
    "$project/packaging/check-probe.sh" "${libraries[@]}"
}

# main_job PREFIX [COMMAND_TO_SERVE_UNDER...]
main_job() {
    local prefix=$1 binary=$1/bin/accel-exporter variables file
    shift
    for file in share/accel-exporter/{dashboards/accel-kernels.json,rules/alerts.yml} \
        share/bash-completion/completions/accel-exporter lib/systemd/system/accel-exporter.service; do
        [[ -s $prefix/$file ]] || fail "$prefix lacks $file"
    done
    check_probe "$binary"
    "$binary" run --json report.json -- ./steady 20 >/dev/null 2>report.txt || fail "$(cat report.txt)"
    grep -q '"launches": *20\b' report.json || fail "the report of $binary lacks the launches"

    serve "$@" "$binary"
    mapfile -t variables < <("$binary" env)
    env "${variables[@]}" ./steady 20 >/dev/null
    eventually scrape_has '^accel_kernel_launches_total{.*kernel="fill".*} 20\(\.0\)\?$'
    stop
    echo "ok: $binary"
}

# The package's own Arm probe, in an Arm program on the scripted driver, reports to `run` and, as from an Android app,
# over TCP. This machine's loader complains of that probe in the emulator, and passes it on.
emulated_job() {
    check_probe qemu-aarch64 "$1"
    serve qemu-aarch64 "$1" --probe.listen-address=tcp:127.0.0.1:0
    ACCEL_EXPORTER_ADDRESS=$(grep -m 1 -o 'tcp:127\.0\.0\.1:[0-9]*' log) \
        qemu-aarch64 "$1" run --json report.json -- qemu-aarch64 ./on_fake simple &>report.txt || fail "$(cat report.txt)"
    grep -q '"launches": *10\b' report.json || fail "the report of $1 lacks the launches"
    eventually scrape_has '^accel_kernel_launches_total{.*kernel="first".*} 10$'
    stop
    echo "ok: $1, emulated"
}

unpack() {
    mkdir "$1"
    tar -xzf "$project"/dist/*-"$1".tar.gz -C "$1" --strip-components=1
}

(cd "$project/dist" && sha256sum --check --quiet SHA256SUMS)

unpack "linux-$(uname -m)"
main_job "$work/linux-$(uname -m)"

debs=("$project"/dist/*_"$(dpkg --print-architecture)".deb)
dpkg-deb --extract "${debs[0]}" deb
zgrep -q web.config.file deb/usr/share/man/man1/accel-exporter.1.gz || fail "the manual page lacks the flags"
if [[ $# == 0 ]]; then
    main_job "$work/deb/usr"
else
    dpkg --install "${debs[0]}"
    systemd-analyze verify --man=no accel-exporter.service
    main_job /usr setpriv --reuid=accel-exporter --regid=accel-exporter --init-groups --no-new-privs
    dpkg --purge accel-exporter
fi

compgen -G "$project/dist/*-static-aarch64.tar.gz" >/dev/null && [[ $(uname -m) != aarch64 ]] || exit 0
need qemu-aarch64 qemu-user
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
aarch64-linux-gnu-gcc -shared -fPIC -pthread "$project/tests/probe/fake_driver.c" -o libvendor.so
aarch64-linux-gnu-gcc -pthread -I"$project/include" "$project/tests/probe/on_fake.c" -o on_fake "$work/libvendor.so"
unpack linux-aarch64
unpack static-aarch64
dpkg-deb --extract "$project"/dist/*_arm64.deb deb-arm64
for prefix in linux-aarch64 static-aarch64 deb-arm64/usr; do
    emulated_job "$work/$prefix/bin/accel-exporter"
done
