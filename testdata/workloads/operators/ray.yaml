# A comment marks the line that the check must name.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  entrypoint: python tune.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {requests: {cpu: 1}}
    workerGroupSpecs:
      - groupName: workers
        rayStartParams: {}
        replicas: 2
        maxReplicas: 2
        template:
          spec:
            containers:
              - name: main
                image: trainer
                resources: {limits: {nvidia.com/gpu: 4}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: above-quota
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  entrypoint: python tune.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {requests: {cpu: 1}}
    workerGroupSpecs:
      - groupName: workers
        rayStartParams: {}
        replicas: 3
        maxReplicas: 3
        template:
          spec:
            containers:
              - name: main
                image: trainer
                resources: {limits: {nvidia.com/gpu: 8}} # at fault
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: stays-up
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  entrypoint: python tune.py
  shutdownAfterJobFinishes: false # at fault
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {requests: {cpu: 1}}
    workerGroupSpecs:
      - groupName: workers
        rayStartParams: {}
        replicas: 1
        maxReplicas: 1
        template:
          spec:
            containers:
              - name: main
                image: trainer
                resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: lost-submitter
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  entrypoint: python tune.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {requests: {cpu: 1}}
    workerGroupSpecs:
      - groupName: workers
        rayStartParams: {}
        replicas: 1
        maxReplicas: 1
        template:
          spec:
            containers:
              - name: main
                image: trainer
                resources: {limits: {nvidia.com/gpu: 1}}
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      nodeSelector: {zone: moon} # at fault
      containers:
        - name: main
          image: trainer
          resources: {requests: {cpu: 1}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: cluster
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
          - name: main
            image: trainer
            resources: {requests: {cpu: 1}}
  workerGroupSpecs:
    - groupName: workers
      rayStartParams: {}
      replicas: 2
      maxReplicas: 2
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: no-params
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  headGroupSpec: # at fault
    template:
      spec:
        containers:
          - name: main
            image: trainer
            resources: {requests: {cpu: 1}}
  workerGroupSpecs:
    - groupName: workers
      rayStartParams: {}
      replicas: 2
      maxReplicas: 2
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: invalid
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec: # at fault
  runtimeEnvYAML: "pip: [torch"
  entrypoint: python tune.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: main
              image: trainer
              resources: {requests: {cpu: 1}}
    workerGroupSpecs:
      - groupName: workers
        rayStartParams: {}
        replicas: 2
        maxReplicas: 2
        template:
          spec:
            containers:
              - name: main
                image: trainer
                resources: {limits: {nvidia.com/gpu: 4}}
