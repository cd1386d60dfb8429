description: The default ServiceAccount comes back after it is deleted.
steps:
  - delete: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
  - expect: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
