name: All real controllers

on:
  schedule:
    - cron: 17 3 * * *
  workflow_dispatch:

permissions:
  contents: read

jobs:
  real:
    runs-on: ubuntu-latest
    # Well above the timeout of go test, so that a run which hangs still writes its report.
    timeout-minutes: 150
    env:
      TEST_TIMEOUT: 100m
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: shard-1, target: test-real-suite, args: --shard=1/3}
          - {name: shard-2, target: test-real-suite, args: --shard=2/3}
          - {name: shard-3, target: test-real-suite, args: --shard=3/3}
          - {name: variants, target: test-real-variants, args: ""}
          - {name: clocks, target: test-clocks RUN=., args: ""}
          - {name: volcano-check, target: test-volcano-check test-explore-described, args: ""}
          - {name: kai, target: test-kai, args: ""}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache@v5
        with:
          path: ~/.cache/seatrial
          key: seatrial-real-${{ matrix.name }}-${{ hashFiles('fixtures/*/component.yaml', 'testdata/profiles/kueue-*.yaml') }}
      - name: Allow the namespaces in which controllers run
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ matrix.target }} ARGS=${{ matrix.args }}
      - name: Show the reports
        if: always() && matrix.name == 'variants'
        run: cat artifacts/test-real-variants*/report.md >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: ${{ matrix.name }}
          path: artifacts

  merge:
    needs: real
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - run: go run ./cmd/seatrial merge shards/shard-{1,2,3}/test-real-suite
      - name: Show the report
        if: always()
        run: cat artifacts/report.md >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: real-suite
          path: artifacts
