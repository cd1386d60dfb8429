# passed
description: a ResourceQuota holds back a Job's second pod
steps:
  - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: one-pod}, spec: {hard: {pods: "1"}}}
  - expect: {apiVersion: v1, kind: ResourceQuota, status: {used: {pods: "0"}}}
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: pair}
      spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "600"]}]}}}
  - {expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}, count: 1}
  - {hold: {apiVersion: v1, kind: Pod}, count: 1, for: 1s}
  - reject: {apiVersion: v1, kind: Pod, metadata: {name: extra}, spec: {containers: [{name: c, image: i}]}}
    message: exceeded quota
---
# passed
description: an Indexed Job completes each index
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: indexed}
      spec:
        completionMode: Indexed
        completions: 3
        parallelism: 3
        template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "1"]}]}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {completedIndexes: 0-2, conditions: [{type: Complete, status: "True"}]}}
---
# passed
description: a claim without a class binds, and its pod runs
steps:
  - apply:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: reader}
        spec:
          containers: [{name: c, image: i, volumeMounts: [{name: data, mountPath: /data}]}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  - expect:
      - {apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound}}
      - {apiVersion: v1, kind: Pod, status: {phase: Running}}
