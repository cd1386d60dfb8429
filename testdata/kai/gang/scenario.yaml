description: No pod of a gang runs until its queue's limit has room for all.
needs: [kai]
setup:
  - apply: ../queue.yaml
steps:
  - {apply: ../job.yaml, with: {name: first, pods: 2}}
  - {expect: &running {apiVersion: v1, kind: Pod, status: {phase: Running}}, count: 2}
  - {apply: ../job.yaml, with: {name: second, pods: 2}}
  - name: KAI says that the limit keeps the second gang waiting
    expect: {apiVersion: scheduling.run.ai/v2alpha2, kind: PodGroup, status: {schedulingConditions: [{reasons: [{reason: OverLimit}]}]}}
    count: 1
  - {name: neither of its pods takes the room for one, hold: *running, count: 2, for: 3s}
  - delete: {apiVersion: batch/v1, kind: Job, metadata: {name: first}}
  - {expect: {apiVersion: batch/v1, kind: Job, metadata: {name: second}, status: {ready: 2}}}
