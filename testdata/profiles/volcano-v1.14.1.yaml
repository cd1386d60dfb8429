# The defects of Volcano v1.14.1, which docs/defects.md describes.
components:
  volcano: {version: v1.14.1}
knownFailures:
  - scenario: volcano/reclaim-as-in-guide/deserved-above-minimum
    step: the first Job keeps its pods
    message: metadata.deletionTimestamp
    reason: The plugin gang picks a pod above its Job's minimum in the first tier, so the plugin capacity is never asked.
  - scenario: volcano/reclaim-as-in-guide/critical
    step: the first Job keeps its pods
    message: metadata.deletionTimestamp
    reason: The first tier finds no victim, so the second decides without the plugin conformance.
  - scenario: volcano/fewest-victims
    step: one large pod made room for all three small ones
    reason: Reclaim evicts a pod for each waiting pod, even if the node already has room. v1.15.1 does not.
  - scenario: volcano/max-retry/all
    step: the Job was retried twice
    reason: A Job is retried once less than maxRetry says.
  - scenario: volcano/resume
    step: the Job resumes a second time
    reason: Each ResumeJob counts as a retry.
  - scenario: volcano/policy-timeout/still-pending
    step: the Job is aborted if the pod still waits
    reason: A delayed action can lose a conflict over the Job's status after it has deleted the pods, and then starts its timeout again.
    intermittent: true
  - scenario: volcano/failure-while-down
    step: the Job is terminated
    reason: Policies act only on a change of a pod's phase that the running controller sees.
  - scenario: volcano/scale/restart-on-eviction
    step: the first pod was never replaced
    reason: The pods that a scale-down deletes count as evicted.
  - scenario: volcano/reclaim-settles
    step: the owner's Job gets its room
    reason: The victim's queue has the smaller share after the eviction, so it gets the room back, and is evicted again.
  - scenario: volcano/lost-pod-group
    step: the Job has a PodGroup again
    reason: The Job controller ignores the deletion of a PodGroup, so the Job's pods count against no queue.
  - scenario: volcano/lost-queue
    step: the Job completes
    reason: The Job controller no longer updates a Job whose queue is deleted.
  - scenario: volcano/returning-node
    step: the second Job's pod is not placed on the full node
    reason: The scheduler forgets the pods of a node that is deleted and registers again.
  - scenario: volcano/restart-loses-room
    step: the first Job is Pending, and has no terminating pod
    reason: A Job whose new PodGroup is not enqueued keeps its count of terminating pods, and so stays Restarting.
    intermittent: true
knownFindings:
  volcano/job-stays-restarting: A Job whose new PodGroup is not enqueued keeps its count of terminating pods.
  volcano/job-without-podgroup: The Job controller ignores the deletion of a PodGroup.
  volcano/job-stalls-without-queue: The Job controller no longer updates a Job whose queue is deleted.
  volcano/node-overbooked: The scheduler forgets the pods of a node that is deleted and registers again.
