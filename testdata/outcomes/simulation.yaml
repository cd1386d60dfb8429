# passed
description: hours pass at once
steps:
  - apply: &sleeper {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sh, -c, sleep 7200]}]}}
  - expect: &running {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - {hold: *running, for: 119m}
  - {expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded}}, timeout: 1m}
---
# failed: not true within 1m0s (in virtual time; the next timer is 14m0s further on)
description: a wait of one minute cannot succeed through a timer of fifteen
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "900"]}]}}
  - {expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded}}, timeout: 1m}
---
# failed: nothing more would happen
description: an expectation that can no longer be met fails at once
steps:
  - {expect: {apiVersion: v1, kind: Pod}, timeout: 1000h}
---
# failed: the fake kueue does not model spec.fairSharing; use --real=kueue
description: an unmodelled field of a manifest
needs: [kueue]
steps:
  - apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: "${{ id }}"}, spec: {fairSharing: {weight: 1}}}
  - expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue}
---
# failed: status.admissionChecks: the fake kueue does not model this field
description: an unmodelled field of a pattern
needs: [kueue]
steps:
  - expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, status: {admissionChecks: null}}
---
# failed: status.pendingWorkload: no such field; did you mean "pendingWorkloads"?
description: a misspelt field that zero would match
needs: [kueue]
steps:
  - expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, status: {pendingWorkload: 0}}
---
# failed: LocalQueue belongs to kueue, which is not in the scenario's needs
description: a kind whose component is not needed
steps:
  - {expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue}, count: 0, neverExists: true}
---
# failed: does not model the kind CronJob
description: a kind without a controller
steps:
  - apply:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: c}
      spec: {schedule: "* * * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}
  - {hold: {apiVersion: batch/v1, kind: Job}, count: 0, neverExists: true}
---
# failed: does not model spec.topologySpreadConstraints
description: an unmodelled field of a pod
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec: {containers: [{name: c, image: i}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}
  - expect: {apiVersion: v1, kind: Pod}
---
# passed
description: without a component, its webhook leaves a Job alone
without: [kueue]
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: main}}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
  - expect: {apiVersion: batch/v1, kind: Job, spec: {suspend: false}, status: {ready: 1}}
---
# passed
# KWOK strips the finalizer by which the real Job controller counts such a pod, so its clusters cannot show this.
description: a Job's pod that someone deletes has failed
steps:
  - apply: {apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - delete: {apiVersion: v1, kind: Pod}
  - expect: {apiVersion: batch/v1, kind: Job, status: {failed: 1, conditions: [{type: Failed, reason: BackoffLimitExceeded}]}}
---
# failed: want 0 to match, got 1 of 1
description: count 0 does not pass merely because a controller has not acted yet
steps:
  - apply: {apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
  - {expect: {apiVersion: v1, kind: Pod}, count: 0}
---
# failed: shows events only with apiVersion: v1
description: events by their other API
steps:
  - {hold: {apiVersion: events.k8s.io/v1, kind: Event}, count: 0, neverExists: true}
---
# passed
description: a pod waits for the ConfigMaps and Secrets that it requires
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        volumes: [{name: a, secret: {secretName: s}}, {name: b, configMap: {name: never, optional: true}}]
        containers: [{name: c, image: i, envFrom: [{configMapRef: {name: c}}]}]
  - expect: {apiVersion: v1, kind: Event, message: secret "s" not found}
    count: 1
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: s}}
  - hold: {apiVersion: v1, kind: Pod, status: {phase: Pending}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
---
# passed
description: the removal of a CRD, which the API server completes itself, is seen
steps:
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: "things.${{ id }}.example.com"}
      spec:
        group: ${{ id }}.example.com
        scope: Cluster
        names: {kind: Thing, plural: things}
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  - delete: &crd {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}
  - {expect: *crd, count: 0}
---
# failed: does not model a controller that keeps replacing pods which fail at once
description: a ReplicaSet whose node refuses each of its pods
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeName: "${{ nodes[0].name }}", containers: [{name: c, image: i, resources: {requests: {cpu: "1000"}}}]}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {readyReplicas: 1}}
---
# failed: seatrial.test/exit-code has no effect, because the container never ends
description: an exit code for a pod that never ends
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {seatrial.test/exit-code: "1"}}, spec: {containers: [{name: c, image: i}]}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
---
# passed
description: a pod that takes an hour to stop does not hold up the teardown
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, annotations: {seatrial.test/stops-after: never}}
      spec: {terminationGracePeriodSeconds: 3600, containers: [{name: c, image: i}]}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
