# The release of Kueue that its fake is modelled on. kueue/upgrade then starts from v0.17.0.
components:
  kueue:
    version: v0.17.8
    releases:
      previous: {version: v0.17.0}
