#!/usr/bin/env bash
# Makes the .deb packages and the tarballs in dist/: for this machine and for aarch64, or with --native for this
# machine alone.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/toolchain.sh
umask 022

[[ $# == 0 || $* == --native ]] || fail "usage: packaging/build.sh [--native]"
need dpkg-deb dpkg
need readelf binutils

NAME=accel-exporter
VERSION=$(cargo pkgid | sed 's/.*[#@]//')
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Everything but the binary, laid out as under /usr.
gather_shared_files() {
    local binary=$1 share=$work/shared/share
    mkdir -p "$share"/{bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
    "$binary" completions bash >"$share/bash-completion/completions/$NAME"
    "$binary" completions zsh >"$share/zsh/vendor-completions/_$NAME"
    "$binary" completions fish >"$share/fish/vendor_completions.d/$NAME.fish"
    "$binary" manual "$share/man/man1"
    gzip -9n "$share"/man/man1/*
    install -Dm644 -t "$share/$NAME/dashboards" grafana/dashboards/*.json
    install -Dm644 -t "$share/$NAME/rules" prometheus/rules/*.yml
    install -Dm644 LICENSE "$share/doc/$NAME/copyright"
    install -Dm644 src/report/html/uplot/LICENSE "$share/doc/$NAME/copyright.uPlot"
    cp -r README.md docs "$share/doc/$NAME"
    install -Dm644 -t "$share/$NAME/feeder" feeder/*.c
    install -Dm644 -t "$work/shared/include" include/*.h
    install -Dm644 -t "$work/shared/lib/systemd/system" "packaging/systemd/$NAME.service"
    install -Dm644 packaging/systemd/sysusers.conf "$work/shared/lib/sysusers.d/$NAME.conf"
    chmod -R u=rwX,go=rX "$work/shared"
}

# lay_out BINARY PREFIX
lay_out() {
    install -Dm755 "$1" "$2/bin/$NAME"
    cp -r "$work/shared/." "$2"
}

# make_tarball BINARY PLATFORM
make_tarball() {
    local folder=$NAME-$VERSION-$2
    lay_out "$1" "$work/$folder"
    sed -i 's|^ExecStart=/usr/|ExecStart=/usr/local/|' "$work/$folder/lib/systemd/system/$NAME.service"
    tar -czf "dist/$folder.tar.gz" -C "$work" --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" "$folder"
}

# make_deb BINARY ARCHITECTURE
make_deb() {
    local root=$work/deb-$2 glibc
    lay_out "$1" "$root/usr"
    install -Dm644 packaging/systemd/default "$root/etc/default/$NAME"
    install -Dm755 -t "$root/DEBIAN" packaging/debian/{postinst,prerm,postrm}
    glibc=$(readelf --version-info "$1" | grep -o 'GLIBC_[0-9.]*[0-9]' | sort -V | tail -n 1)
    {
        cat packaging/debian/control
        echo "Version: $VERSION"
        echo "Architecture: $2"
        echo "Maintainer: ${DEB_MAINTAINER:-$NAME maintainers}"
        echo "Installed-Size: $(du -sk "$root" | cut -f1)"
    } | sed "s/@GLIBC@/${glibc#GLIBC_}/" >"$root/DEBIAN/control"
    echo "/etc/default/$NAME" >"$root/DEBIAN/conffiles"
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --build --root-owner-group "$root" "dist/${NAME}_${VERSION}_$2.deb"
}

rm -rf dist
mkdir dist
use_probe_linker "$(uname -m)"
cargo build --locked --release --bin "$NAME"
native=${CARGO_TARGET_DIR:-target}/release/$NAME
gather_shared_files "$native"
make_tarball "$native" "linux-$(uname -m)"
make_deb "$native" "$(dpkg --print-architecture)"

if [[ $# == 0 ]]; then
    use_cross_toolchain "$ARM_LINUX"
    use_probe_linker aarch64
    arm=$CARGO_TARGET_DIR/$ARM_LINUX/release/$NAME
    if [[ $(uname -m) != aarch64 ]]; then
        cargo build --locked --release --bin "$NAME" --target "$ARM_LINUX"
        make_tarball "$arm" linux-aarch64
        make_deb "$arm" arm64
    fi
    # For the last link only: the embedded probe is a shared library, and cannot be built with this flag.
    cargo rustc --locked --release --bin "$NAME" --target "$ARM_LINUX" -- -C target-feature=+crt-static
    [[ $(readelf --program-headers "$arm") != *INTERP* ]] || fail "the static binary needs a loader"
    make_tarball "$arm" static-aarch64
fi

(cd dist && sha256sum -- *.deb *.tar.gz | tee SHA256SUMS)
