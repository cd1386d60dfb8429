# What the explorer finds in Kueue v0.19.2, which docs/defects.md describes.
components:
  kueue: {version: v0.19.2}
knownFindings:
  kueue/local-queue-status: A LocalQueue does not count a Workload while Kueue tries it, and nothing corrects that.
