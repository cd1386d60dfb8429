apiVersion: v1
kind: Namespace
metadata: {name: greeter-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter, namespace: greeter-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec:
      serviceAccountName: greeter
      containers:
        - name: manager
          image: example.com/greeter:latest
          command: [/greeter]
          args: [--cert-dir=/etc/greeter/certs]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports:
            - {name: health, containerPort: 8081}
            - {name: webhook, containerPort: 9443}
          readinessProbe: {httpGet: {path: /readyz, port: health}}
          volumeMounts: [{name: certs, mountPath: /etc/greeter/certs, readOnly: true}]
      volumes: [{name: certs, secret: {secretName: greeter-webhook}}]
