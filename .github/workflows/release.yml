# A tag vX.Y.Z builds the packages, tests them on each platform, and attaches them to a release.
# They also go to PyPI and npm if the repository's variable PUBLISH is "true" and both registries
# have this workflow as a trusted publisher. A manual run only builds and tests.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: &runners [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.100"
          manylinux: "2_28"
          args: --release --out target/packages
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: target/packages/*.whl

  npm:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - &setup-node
        uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/download-artifact@v5
        with:
          path: target/packages
          merge-multiple: true
      - run: packages/build --npm-only
      - if: github.ref_type == 'tag'
        run: test -f "target/packages/frameaudit-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: target/packages/*.tgz

  test:
    needs: npm
    strategy:
      fail-fast: false
      matrix:
        runner: *runners
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - *setup-node
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          pattern: "{npm,wheel-${{ matrix.runner }}}"
          path: target/packages
          merge-multiple: true
      - run: packages/test

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - *setup-node
      - uses: actions/download-artifact@v5
        with:
          pattern: wheel-*
          path: wheels
          merge-multiple: true
      - uses: actions/download-artifact@v5
        with:
          name: npm
          path: npm
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes wheels/* npm/*
        env:
          GH_TOKEN: ${{ github.token }}
      - if: vars.PUBLISH == 'true'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - if: vars.PUBLISH == 'true'
        run: npm publish ./npm/*.tgz
