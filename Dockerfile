FROM rust:1.95.0-trixie AS build
# It fetches the old glibc that the probe is linked against, so that the probe loads in any image.
COPY --from=mambaorg/micromamba:2.3.2 /bin/micromamba /usr/local/bin/micromamba
WORKDIR /source
COPY . .
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
# The static binary is the one that other images run. It cannot load NVML, so it is not the one that serves.
RUN source packaging/toolchain.sh; \
    use_probe_linker "$(uname -m)"; \
    cargo build --release --locked --bin accel-exporter; \
    install -D target/release/accel-exporter /out/accel-exporter; \
    cargo rustc --release --locked --bin accel-exporter -- -C target-feature=+crt-static; \
    install target/release/accel-exporter /out/accel-exporter-static; \
    mkdir /state

# glibc, so that the NVIDIA library which the container toolkit mounts can be loaded.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /out/ /usr/local/bin/
# A new volume that is mounted here takes this owner.
COPY --from=build --chown=65532:65532 /state /var/lib/accel-exporter
USER 65532:65532
EXPOSE 21946
ENTRYPOINT ["/usr/local/bin/accel-exporter"]
