# From the top folder:  docker build -f examples/deploy/Dockerfile -t batchrun .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /source
RUN make -C /source BUILD=/build deps deb

FROM debian:12-slim
COPY --from=build /build/batchrun_*.deb /tmp/
# With the recommended packages, for URLs, PostgreSQL and time zones.
RUN apt-get update && apt-get install -y --install-recommends /tmp/batchrun_*.deb && \
    rm -rf /tmp/batchrun_*.deb /var/lib/apt/lists/*
USER 65534:65534
ENTRYPOINT ["batchrun"]
