name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# A new push to a pull request cancels the run that it replaces.
concurrency:
  group: ${{ github.workflow }}-${{ github.head_ref || github.run_id }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # The tests need Debian's Chromium package. Ubuntu offers Chromium only as a snap.
    container:
      image: python:3.11-bookworm
      options: --init --shm-size=2g # The tests kill processes, which init then reaps. Chromium needs the memory.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade tests run earlier releases from the history.
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" # The container's user does not own it.
      - run: .ci/run
        env:
          PIP_NO_CACHE_DIR: "1" # PyTorch's wheels take several GB, and the runner's disk is small.
