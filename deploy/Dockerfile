# From the repository's root: docker build -f deploy/Dockerfile -t yfork .

FROM rust:1-trixie AS build
# The bundled page is built with Node.
COPY --from=node:24-trixie-slim /usr/local /usr/local
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p yfork && mkdir /data

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /src/target/release/yfork /usr/local/bin/yfork
COPY --from=build --chown=65532:65532 /data /data
ENV YFORK_LISTEN=0.0.0.0:1234 YFORK_DATA=/data
VOLUME /data
EXPOSE 1234
ENTRYPOINT ["/usr/local/bin/yfork"]
CMD ["serve"]
