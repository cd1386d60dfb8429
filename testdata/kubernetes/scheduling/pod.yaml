apiVersion: v1
kind: Pod
metadata: {name: "${{ with.name }}"}
spec:
  nodeSelector: {seatrial.test/chosen: "${{ id }}"}
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: ${{ images.base }}
      command: [sleep, infinity]
      resources: {requests: {cpu: "${{ nodes[0].free.cpu * 2 / 3 }}m"}}
