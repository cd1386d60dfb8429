apiVersion: batch/v1
kind: Job
metadata: {name: "${{ with.name }}"}
spec:
  parallelism: ${{ with.?parallelism.orValue(1) }}
  completions: ${{ with.?completions.orValue(1) }}
  backoffLimit: ${{ with.?backoffLimit.orValue(0) }}
  activeDeadlineSeconds: ${{ with.?deadline.orValue(null) }}
  template:
    metadata:
      annotations: {seatrial.test/runs-for: "${{ with.seconds }}s", seatrial.test/exit-code: "${{ string(with.?exit.orValue(0)) }}"}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: ${{ images.base }}
          command: [sh, -c, "sleep ${{ with.seconds }}; exit ${{ with.?exit.orValue(0) }}"]
