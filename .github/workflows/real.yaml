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
    timeout-minutes: 210
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache@v5
        with:
          path: ~/.cache/seatrial
          key: seatrial-real-all-${{ hashFiles('fixtures/*/component.yaml', 'testdata/profiles/kueue-*.yaml') }}
      - name: Allow the namespaces in which controllers run
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-real-all
      - name: Show the reports
        if: always()
        run: cat artifacts/test-real-all*/report.md >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: real-all
          path: artifacts
