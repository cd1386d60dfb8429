# The defects of Apache YuniKorn 1.9.0, which docs/defects.md describes. Use it only with that release, not with the fake.
components:
  yunikorn: {version: 1.9.0}
knownFailures:
  - scenario: yunikorn/restart-running-gang
    step: the gang gets no new placeholders
    reason: After a restart, 1.9.0 makes a full set of new placeholders for a gang that already runs.
  - scenario: yunikorn/restart-waiting-for-quota
    step: it still waits after the restart
    reason: After a restart, 1.9.0 may bind a waiting pod above its queue's maximum.
    intermittent: true
