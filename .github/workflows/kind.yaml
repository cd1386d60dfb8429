name: KinD

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  kind:
    runs-on: ubuntu-latest
    # Well above the timeout of go test, so that a run which hangs still writes its report.
    timeout-minutes: 210
    env:
      TEST_TIMEOUT: 3h
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - name: Make room for the PyTorch and Ray images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      - run: make test-kind
      - name: Show the report
        if: always()
        run: cat artifacts/test-kind/report.md >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: kind
          path: artifacts
