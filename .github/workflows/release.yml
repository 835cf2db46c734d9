# Pushing a tag `vVERSION` builds an archive for each platform, and drafts a release with them.
# Started by hand, it only builds the archives.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        if: github.ref_type == 'tag'
        run: |
          id=$(cargo pkgid)
          if [ "$GITHUB_REF_NAME" != "v${id##*[#@]}" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the crate is at ${id##*[#@]}"
            exit 1
          fi
      - run: rustup update --no-self-update stable
      - run: cargo test --locked --workspace
      - run: cargo package --locked --workspace

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Linux image, since its glibc is the least that the binary will need.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --no-self-update --profile minimal --target "$TARGET"
      - run: cargo +stable install --locked --path . --bin acp-switchboard --target "$TARGET" --root built
      - name: Run the demo
        run: built/bin/acp-switchboard demo
      - name: Make the archive
        run: |
          name=acp-switchboard-$TARGET
          mkdir dist "$name"
          cp built/bin/* README.md LICENSE-APACHE LICENSE-MIT "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum acp-switchboard-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes \
            acp-switchboard-* SHA256SUMS
