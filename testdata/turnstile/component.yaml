name: turnstile
namespace: turnstile
controllers: [{deployment: turnstile, source: ., local: {}}]
settings:
  overbook: {default: false, flag: --overbook}
scheduler:
  queue:
    apiVersion: v1
    kind: ConfigMap
    quota: self.data
    create:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: "${{ with.name }}"}, data: "${{ with.quota }}"}
  submit:
    - apiVersion: batch/v1
      kind: Job
      metadata: {labels: {example.com/queue: "${{ with.queue }}"}}
      spec: {suspend: true, parallelism: "${{ with.pods }}", completions: "${{ with.pods }}", template: {}}
  status:
    apiVersion: batch/v1
    kind: Job
    admitted: "!self.spec.suspend && !condition(self, 'Complete')"
    reason: "'its queue has no room for it, or for a Job before it'"
