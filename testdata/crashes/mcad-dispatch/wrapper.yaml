apiVersion: workload.codeflare.dev/v1beta1
kind: AppWrapper
metadata: {name: work, labels: {all: default}}
spec:
  resources:
    GenericItems:
      - generictemplate:
          apiVersion: batch/v1
          kind: Job
          metadata: {name: "work-${{ id }}", namespace: "${{ namespace }}"}
          spec:
            template:
              metadata:
                labels: {app: sleeper}
              spec:
                restartPolicy: Never
                containers: [{name: main, image: "${{ images.base }}", command: [sleep, infinity], resources: {requests: {cpu: 10m}}}]
