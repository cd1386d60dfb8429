name: Simulation

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    runs-on: ubuntu-latest
    # Well above the timeout of go test, so that a run which hangs still writes its report.
    timeout-minutes: 120
    env:
      TEST_TIMEOUT: 1h
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-race, test-real, test-clocks, test-check, test-replay, test-edges, test-kcm, test-explore, test-workloads]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache@v5
        with:
          path: ~/.cache/seatrial
          key: seatrial-${{ matrix.target }}-${{ hashFiles('fixtures/*/component.yaml', 'internal/catalog/run-pods.yaml', '.ci/lint') }}
      - name: Allow the namespaces in which controllers and Ray run
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ matrix.target }}
      - name: Show the report
        if: always()
        run: cat artifacts/test-{sim,real}/report.md >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: ${{ matrix.target }}
          path: artifacts
          if-no-files-found: ignore
