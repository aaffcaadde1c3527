# The routing service, without the embedded model. This file has not been run.
#   docker build -f deploy/Dockerfile -t jevex-route .
FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --no-default-features --features cli

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/release/jevex /usr/local/bin/
USER nobody
# It needs TYPESAFE_API_KEY and JEVEX_ROUTE_TOKEN, and listens on PORT or 8080.
ENTRYPOINT ["jevex", "route", "serve", "--host", "0.0.0.0"]
