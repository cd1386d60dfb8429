description: A new salutation reaches the Greetings that exist already.
needs: [greeter]
steps:
  - apply: ../greeting.yaml
    with: {name: Ada}
  - expect: {apiVersion: example.com/v1, kind: Greeting, status: {message: "Hello, Ada!"}}
  - restart: greeter
    with: {salutation: Welcome}
  - expect: {apiVersion: example.com/v1, kind: Greeting, status: {message: "Welcome, Ada!"}}
