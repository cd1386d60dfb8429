description: A Greeting gets a ConfigMap, which is updated and deleted with it.
needs: [greeter]
steps:
  - apply: ../greeting.yaml
    with: {name: Ada}
  - apply: ../greeting.yaml
    with: {name: Alan}
  - name: each Greeting gets its ConfigMap
    expect:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ada}, data: {message: "Hello, Ada!"}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: alan}, data: {message: "Hello, Alan!"}}
  - patch: {apiVersion: example.com/v1, kind: Greeting, metadata: {name: ada}, spec: {name: Countess}}
  - name: the ConfigMap follows a change
    expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: ada}, data: {message: "Hello, Countess!"}}
  - delete: {apiVersion: example.com/v1, kind: Greeting, metadata: {name: alan}}
  - name: the ConfigMap goes with its Greeting
    expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: alan}}
    count: 0
