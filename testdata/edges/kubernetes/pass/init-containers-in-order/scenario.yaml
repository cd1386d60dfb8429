description: Init containers run one after the other, and a sidecar runs until the main container has ended.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        restartPolicy: Never
        initContainers:
          - {name: proxy, image: i, restartPolicy: Always}
          - {name: fetch, image: i, command: [sh, -c, "echo fetching && sleep 4"]}
        containers: [{name: c, image: i, command: [sleep, "2"]}]
  - expect:
      apiVersion: v1
      kind: Pod
      status:
        phase: Pending
        conditions: [{type: Initialized, status: "False", reason: ContainersNotInitialized}]
        initContainerStatuses: [{name: proxy, ready: true}, {name: fetch, state: {running: {}}}]
        containerStatuses: [{state: {waiting: {reason: PodInitializing}}}]
  - expect:
      apiVersion: v1
      kind: Pod
      status:
        phase: Succeeded
        initContainerStatuses: [{name: proxy, state: {terminated: {}}}, {name: fetch, state: {terminated: {exitCode: 0}}}]
