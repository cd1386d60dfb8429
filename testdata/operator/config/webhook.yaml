apiVersion: v1
kind: Service
metadata: {name: greeter-webhook, namespace: greeter-system}
spec:
  selector: {app: greeter}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: greeter-system}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: greeter-webhook, namespace: greeter-system}
spec:
  secretName: greeter-webhook
  dnsNames: [greeter-webhook.greeter-system.svc]
  issuerRef: {kind: Issuer, name: self-signed}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: greeter
  annotations: {cert-manager.io/inject-ca-from: greeter-system/greeter-webhook}
webhooks:
  - name: greetings.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: greeter-webhook, namespace: greeter-system, path: /validate-example-com-v1-greeting}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [greetings], operations: [CREATE, UPDATE]}
