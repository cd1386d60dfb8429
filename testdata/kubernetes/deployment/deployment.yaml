apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${{ with.replicas }}
  strategy: {type: "${{ case.name }}"}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, version: "${{ with.version }}"}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "${{ images.base }}", command: [sleep, infinity]}]
