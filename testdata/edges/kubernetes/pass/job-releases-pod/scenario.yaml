description: A Job releases a pod that no longer matches its selector.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - expect: {apiVersion: v1, kind: Pod}
    save: pods
  - patch: {apiVersion: v1, kind: Pod, metadata: {name: "${{ saved.pods[0].metadata.name }}", labels: {batch.kubernetes.io/controller-uid: other}}}
  - expect: {apiVersion: v1, kind: Pod, metadata: {name: "${{ saved.pods[0].metadata.name }}"}}
    check: "!has(self.metadata.ownerReferences)"
