# From the repository's root:  docker build -f deploy/Dockerfile -t heptad:0.1.0 .
#
# The runtime image needs glibc, at least as new as the builder's, and the system's certificate authorities.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin heptad --config profile.release.strip=true \
    && install -D target/release/heptad /image/usr/local/bin/heptad \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt

FROM ${RUNTIME_IMAGE}
COPY --from=build /image /
USER 65532:65532
ENV HEPTAD_CONFIG=/etc/heptad/heptad.yaml
ENTRYPOINT ["heptad"]
