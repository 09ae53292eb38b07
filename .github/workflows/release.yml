# A tag such as v0.2.0 publishes the binaries, the image and the chart under the repository that runs this.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  NAME: azure-search-exporter
  CHART: deploy/helm/azure-search-exporter
  REGISTRY: ghcr.io

jobs:
  prepare:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      owner: ${{ steps.names.outputs.owner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Match the tag against the crate and the chart
        id: names
        run: |
          version=${GITHUB_REF_NAME#v}
          if ! grep -qxF "version = \"$version\"" Cargo.toml || ! grep -qxF "version: $version" "$CHART/Chart.yaml"; then
            echo "::error::Set the version in Cargo.toml and Chart.yaml to $version, then tag again."
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "owner=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_OUTPUT"

  linux:
    needs: prepare
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.prepare.outputs.owner }}/azure-search-exporter:${{ needs.prepare.outputs.version }}-${{ matrix.arch }}
      ARCHIVE: azure-search-exporter-${{ needs.prepare.outputs.version }}-linux-${{ matrix.arch }}.tar.gz
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build the image and take the static binary from it
        run: |
          docker build --tag "$IMAGE" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --name built --read-only "$IMAGE" --version
          docker cp "built:/usr/bin/$NAME" .
          tar -czf "$ARCHIVE" "$NAME" LICENSE config.example.toml
      - name: Push the image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$IMAGE"
      - uses: actions/upload-artifact@v7
        with:
          name: linux-${{ matrix.arch }}
          path: ${{ env.ARCHIVE }}
          if-no-files-found: error

  macos:
    needs: prepare
    runs-on: macos-latest
    env:
      ARCHIVE: azure-search-exporter-${{ needs.prepare.outputs.version }}-macos-arm64.tar.gz
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install 1.100 --profile minimal
          cargo +1.100 build --release --locked --bin "$NAME"
          "target/release/$NAME" --version
          tar -czf "$ARCHIVE" LICENSE config.example.toml -C target/release "$NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: macos-arm64
          path: ${{ env.ARCHIVE }}
          if-no-files-found: error

  publish:
    needs: [prepare, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      OWNER: ${{ needs.prepare.outputs.owner }}
      VERSION: ${{ needs.prepare.outputs.version }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Join the images under one tag
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$OWNER/$NAME:$VERSION" "$OWNER/$NAME:$VERSION"-{amd64,arm64}
      - name: Push the chart, pointed at that image
        run: |
          sed -i "s|^  repository: \"\"|  repository: $OWNER/$NAME|" "$CHART/values.yaml"
          helm package "$CHART" --app-version "$VERSION" --destination dist
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm push "dist/$NAME-$VERSION.tgz" "oci://$OWNER/charts"
      - name: Create the release
        working-directory: dist
        run: |
          sha256sum -- *gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
