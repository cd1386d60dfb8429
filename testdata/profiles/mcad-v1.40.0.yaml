# The defects of MCAD v1.40.0, which docs/defects.md describes. Give the chart and the image in a second profile.
components:
  mcad: {version: v1.40.0}
knownFailures:
  - scenario: mcad/enable-quota/tree-arrives
    step: work over the remainder of default is refused
    message: "aborted: AppWrapper over"
    reason: Work that ran before the first tree existed is not charged until a restart.
  - scenario: mcad/hard-default/tree-later
    step: new work on default is refused
    message: "aborted: AppWrapper new"
    reason: Work that ran before the first tree existed is not charged until a restart.
  - scenario: mcad/borrowing/quota-and-tree-later
    step: the owner takes its quota back
    message: "status.canrun: want false, got true"
    reason: Work that ran before the first tree existed is not charged, so the borrower and the owner both run.
  - scenario: mcad/borrowing/quota-enabled-later
    step: the owner takes its quota back
    message: "status.canrun: want true"
    reason: At start-up a borrower is booked on its own leaf, so no owner can reclaim from it.
  - scenario: mcad/borrowing/restart
    step: the owner takes its quota back
    message: "status.canrun: want true"
    reason: At start-up a borrower is booked on its own leaf, so no owner can reclaim from it.
  - scenario: mcad/borrowing-hard-parent
    step: the owner takes its quota back
    message: "status.canrun: want true"
    reason: Under a hard inner node, a leaf cannot reclaim what its sibling borrowed.
  - scenario: mcad/waiter-stays-charged
    step: a third is refused in its turn
    message: "aborted: AppWrapper third"
    reason: Work that was once refused loses its charge about one back-off period after it starts.
  - scenario: mcad/deployment-order/leaves-controller-root
    step: MCAD starts
    reason: The controller exits if a tree lacks its root when it starts.
  - scenario: mcad/missing-leaf
    step: MCAD is redeployed with quota on
    reason: The controller exits if the leaf of a running AppWrapper is missing when it starts.
