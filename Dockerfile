FROM rust:1.95.0-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin accel-exporter && mkdir /state

# glibc, so that the NVIDIA library which the container toolkit mounts can be loaded.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/accel-exporter /usr/local/bin/accel-exporter
# A new volume that is mounted here takes this owner.
COPY --from=build --chown=65532:65532 /state /var/lib/accel-exporter
USER 65532:65532
EXPOSE 21946
ENTRYPOINT ["/usr/local/bin/accel-exporter"]
