FROM rust:1.100-trixie AS build
WORKDIR /src
COPY . .
RUN deploy/image/build-root /out

# Takes nothing from the stage above but /out, so that `--build-context build=DIR` can stand in for it.
FROM scratch
COPY --from=build /out/etc/ /etc/
COPY --from=build /out/usr/ /usr/
COPY --from=build --chown=65532:65532 /out/var/lib/ /var/lib/
LABEL org.opencontainers.image.title="azure-search-exporter" \
      org.opencontainers.image.licenses="Apache-2.0"
# Both IP families, or IPv4 alone where the kernel has no IPv6.
ENV AZURE_SEARCH_EXPORTER__LISTEN="[::]:18640"
# Makes /var/lib/azure-search-exporter the default state directory. If it is read-only, history stays in memory.
ENV XDG_STATE_HOME=/var/lib
ENV PATH=/usr/bin
# A number, because Kubernetes cannot verify runAsNonRoot for a name.
USER 65532:65532
EXPOSE 18640
ENTRYPOINT ["azure-search-exporter"]
