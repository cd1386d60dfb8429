# KAI counts CPU in millicores.
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: "${{ id }}"}
spec:
  resources:
    cpu: {quota: 30, limit: 30}
    gpu: {quota: -1, limit: -1}
    memory: {quota: -1, limit: -1}
