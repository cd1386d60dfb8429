# A pod of one container that runs a shell script.
apiVersion: v1
kind: Pod
metadata: {name: "${{ with.name }}", labels: {name: "${{ with.name }}"}}
spec:
  restartPolicy: ${{ with.?restartPolicy.orValue('Never') }}
  terminationGracePeriodSeconds: ${{ with.?grace.orValue(1) }}
  activeDeadlineSeconds: ${{ with.?deadline.orValue(null) }}
  containers:
    - name: main
      image: ${{ with.?image.orValue(images.base) }}
      command: [bash, -c, "${{ with.script }}"]
      readinessProbe: ${{ with.?readiness.orValue(null) }}
      livenessProbe: ${{ with.?liveness.orValue(null) }}
      securityContext: ${{ with.?security.orValue(null) }}
