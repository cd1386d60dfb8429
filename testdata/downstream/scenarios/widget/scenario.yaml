description: A Widget has the profile's size, and its settings exist.
steps:
  - apply:
      - {apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, size: "${{ params.size }}"}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  - expect: {apiVersion: example.com/v1, kind: Widget, size: 3}
  - validate: has-settings
    with: {name: settings}
