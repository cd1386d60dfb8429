# passed
description: apply updates, and removes what the last manifest had
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "1", b: "2"}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
    save: first
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "3"}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "3", b: null}}
    same: first
    check: saved.first[0].data.a == '1' && self.metadata.namespace == namespace
---
# passed
description: repeat, labels, limit and count
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "c${{ index }}", labels: {set: a}}}
    repeat: 4
  - patch: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {set: a}}, data: {k: v}}
  - delete: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {set: a}}}
    limit: 3
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {set: a}}, data: {k: v}}
    count: 1
  - delete: {apiVersion: v1, kind: ConfigMap, metadata: {name: c3}}
  - hold: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {set: a}}}
    count: 0
    for: 100ms
---
# passed
description: a value stays text, and quantities compare by value
cases: [{name: row, text: "a: b\n---\n- ${{ '${{' }} id }}"}]
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, annotations: {note: "${{ case.text }}"}}
      spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - expect: {apiVersion: v1, kind: Pod, spec: {containers: [{resources: {requests: {cpu: 0.5, memory: 1024Mi}}}]}}
    check: >-
      self.metadata.annotations.note == 'a: b\n---\n- ${{ id }}'
---
# passed
description: as writes with the rights of a ServiceAccount
setup:
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody}}
steps:
  - reject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
    as: nobody
    message: cannot create resource "configmaps"
---
# passed
description: a scenario brings its own CRD and cluster-wide objects
steps:
  - apply:
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: "things.${{ id }}.example.com"}
        spec:
          group: ${{ id }}.example.com
          scope: Cluster
          names: {kind: Thing, plural: things}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]
      - {apiVersion: "${{ id }}.example.com/v1", kind: Thing, metadata: {name: t}, size: "${{ 1 + 2 }}"}
  - expect: {apiVersion: "${{ id }}.example.com/v1", kind: Thing, size: 3}
---
# failed: scenario.yaml:9: step 2 (the data is right): not true within 200ms
# failed: data.a: want "2", got "1"
# failed: data.b: want "3", got nothing
# failed: /c
# failed: evidence:
description: a failure names the place, the object and each field
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "1"}}
  - name: the data is right
    expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "2", b: "3"}}
    timeout: 200ms
---
# failed: there is no Pod of this scenario
description: an empty selection
steps:
  - {expect: {apiVersion: v1, kind: Pod}, timeout: 200ms}
---
# failed: count: 0 proved nothing
description: count 0 of what never existed
steps:
  - {expect: {apiVersion: v1, kind: Pod, metadata: {labels: {app: typo}}}, count: 0}
---
# passed
description: count 0 with neverExists
steps:
  - {expect: {apiVersion: v1, kind: Pod}, count: 0, neverExists: true}
---
# failed: the check cannot be worked out
description: a check that cannot run is not a mismatch
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
  - {hold: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}, check: "self.data.k == 'v'", count: 0}
---
# failed: status.nodeNam: no such field
description: a misspelt field inside has()
steps:
  - {expect: {apiVersion: v1, kind: Pod}, check: "!has(self.status.nodeNam)"}
---
# failed: spec.suspnd: no such field; did you mean "suspend"?
description: a misspelt field in an invariant
invariants: ["objects('batch/v1', 'Job').filter(j, true).all(j, !has(j.spec.suspnd))"]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
---
# failed: the invariant proved nothing
description: an invariant over nothing
invariants: ["objects('batch/v1', 'Job').all(j, j.spec.suspend)"]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
---
# failed: is broken: one at a time
description: an invariant that is broken only for a moment
invariants: [{name: one at a time, check: "size(objects('v1', 'Secret')) <= 1"}]
steps:
  - apply: [{apiVersion: v1, kind: Secret, metadata: {name: a}}, {apiVersion: v1, kind: Secret, metadata: {name: b}}]
  - {delete: {apiVersion: v1, kind: Secret}, wait: false}
---
# failed: not the objects saved as first: gone: ConfigMap c; new: ConfigMap c
description: the same name is not the same object
steps:
  - apply: &c {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
  - {expect: *c, save: first}
  - delete: *c
  - apply: *c
  - {hold: *c, same: first}
---
# failed: held for only
# failed: status.phase: want "Running", got "Succeeded"
description: a hold that breaks on the way
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "4"]}]}}
  - expect: &running {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - {hold: *running, for: 1h}
---
# failed: aborted: Pod p matches
description: abort ends a wait at once
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, annotations: {seatrial.test/runs-for: 10ms, seatrial.test/exit-code: "3"}}
      spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded}}
    abort: {apiVersion: v1, kind: Pod, status: {phase: Failed}}
    timeout: 1h
---
# failed: the API server accepted ConfigMap
description: reject of what is accepted
steps:
  - {reject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}, message: denied}
---
# failed: was refused for another reason
description: reject for another reason
steps:
  - {reject: {apiVersion: v1, kind: ConfigMap, metadata: {name: Not_A_Name}}, message: denied}
---
# failed: unknown field "immutible"
description: a misspelt field does not pass a reject that names it
steps:
  - {reject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, immutible: true}, message: immut}
---
# failed: as: serviceaccounts "typo" not found
description: a misspelt account does not pass a reject
steps:
  - {reject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}, as: typo, message: forbidden}
---
# failed: this scenario did not create it
description: apply leaves the objects of others alone
steps:
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: kube-public}}
  - expect: {apiVersion: v1, kind: Pod}
---
# failed: Namespace kube-public is not this scenario's
description: delete leaves the objects of others alone
steps:
  - expect: &public {apiVersion: v1, kind: Namespace, metadata: {name: kube-public}}
  - delete: *public
---
# failed: there is no ConfigMap named typo
description: patch of nothing
steps:
  - patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, data: {k: v}}
  - expect: {apiVersion: v1, kind: Pod}
---
# failed: this run checked nothing
description: when leaves out every check
steps:
  - {expect: {apiVersion: v1, kind: Pod}, when: has(params.never)}
---
# skipped: it checks only logs
description: only logs, where no containers run
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: c, image: i}]}}
  - {logs: {apiVersion: v1, kind: Pod}, pattern: ready}
---
# skipped: needs 100 nodes, and there are 2
description: a requirement that is not met
requires: [{check: size(nodes) >= 100, missing: "100 nodes, and there are ${{ size(nodes) }}"}]
values: {last: "${{ nodes[99].name }}"}
steps:
  - expect: {apiVersion: v1, kind: Pod}
---
# failed: not true within 2s
description: a status from before the last change does not count
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        strategy: {type: Recreate}
        selector: {matchLabels: {app: d}}
        template: {metadata: {labels: {app: d}}, spec: {containers: [{name: c, image: i}]}}
  - expect: &rolledOut {apiVersion: apps/v1, kind: Deployment, status: {updatedReplicas: 1, readyReplicas: 1}}
  - patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {template: {spec: {nodeSelector: {such: none}}}}}
  - {expect: *rolledOut, timeout: 2s}
---
# failed: the invariant proved nothing, because it never saw a Job
description: an invariant of which one kind never exists
invariants: ["objects('batch/v1', 'Job').all(j, size(objects('v1', 'ConfigMap')) < 0)"]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
---
# failed: is broken: no pods
# failed: FailedScheduling
description: invariants and evidence cover a second namespace
invariants: [{name: no pods, check: "!objects('v1', 'Pod').exists(p, has(p.status.conditions)) || !objects('v1', 'Event').exists(e, e.reason == 'FailedScheduling')"}]
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: "${{ namespace }}-b"}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: j, namespace: "${{ namespace }}-b"}
        spec: {template: {spec: {restartPolicy: Never, nodeSelector: {such: none}, containers: [{name: c, image: i}]}}}
  - {hold: {apiVersion: batch/v1, kind: Job, metadata: {namespace: "${{ namespace }}-b"}}, for: 1m}
---
# failed: was refused for another reason
description: an object's name does not count as the reason for its refusal
steps:
  - {reject: {apiVersion: v1, kind: Pod, metadata: {name: over-quota}}, message: quota}
---
# failed: first[].dta: no such field
description: a misspelt field of saved objects
steps:
  - apply: &c {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
  - {expect: *c, save: first}
  - {expect: *c, check: "!has(saved.first[0].dta)"}
---
# failed: status.phase: "running" is none of
description: a value that the field cannot take
steps:
  - {hold: {apiVersion: v1, kind: Pod, status: {phase: running}}, count: 0, neverExists: true}
---
# passed
description: limit takes the oldest, whatever their names
steps:
  - apply: [{apiVersion: v1, kind: Secret, metadata: {name: old}}, {apiVersion: v1, kind: Secret, metadata: {name: new}}]
  - {delete: {apiVersion: v1, kind: Secret}, limit: 1}
  - {hold: {apiVersion: v1, kind: Secret, metadata: {name: new}}, for: 100ms}
---
# passed
description: an object that has lost its labels is still removed
steps:
  - apply: &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "${{ id }}"}}
  - patch: {<<: *role, metadata: {name: "${{ id }}", labels: {seatrial.test/scenario: null}}}
  - expect: *role
