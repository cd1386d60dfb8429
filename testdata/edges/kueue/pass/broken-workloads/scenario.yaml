description: Kueue rejects each of these Workloads.
needs: [kueue]
cases:
  - name: empty-pod-sets
    spec: {podSets: []}
    message: "should have at least 1 items"
  - name: pod-set-twice
    spec: {podSets: [{name: a, template: {spec: {containers: [{name: c, image: i}]}}}, {name: a, template: {spec: {containers: [{name: c, image: i}]}}}]}
    message: "Duplicate value"
  - name: pod-set-name
    spec: {podSets: [{name: A, template: {spec: {containers: [{name: c, image: i}]}}}]}
    message: "should match"
  - name: negative-count
    spec: {podSets: [{count: -1, template: {spec: {containers: [{name: c, image: i}]}}}]}
    message: "greater than or equal to 0"
  - name: no-containers
    spec: {podSets: [{template: {spec: {restartPolicy: Never}}}]}
    message: "containers: Required value"
  - name: nameless-container
    spec: {podSets: [{template: {spec: {containers: [{image: i}]}}}]}
    message: "name: Required value"
  - name: container-twice
    spec: {podSets: [{template: {spec: {containers: [{name: c}, {name: c}]}}}]}
    message: "Duplicate value"
  - name: misspelt-field
    spec: {podSets: [{template: {spec: {containers: [{name: c, imge: i}]}}}]}
    message: "unknown field"
  - name: asks-for-pods
    spec: {podSets: [{template: {spec: {containers: [{name: c, resources: {requests: {pods: 1}}}]}}}]}
    message: "reserved for internal kueue use"
  - name: class-without-priority
    spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: a}, podSets: [{template: {spec: {containers: [{name: c, image: i}]}}}]}
    message: "priority should not be nil"
  - name: class-of-other-group
    spec: {priority: 1, priorityClassRef: {group: kueue.x-k8s.io, kind: PriorityClass, name: a}, podSets: [{template: {spec: {containers: [{name: c, image: i}]}}}]}
    message: "only the WorkloadPriorityClass kind"
steps:
  - reject:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {name: w}
      spec: ${{ case.spec }}
    message: ${{ case.message }}
