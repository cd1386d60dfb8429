name: greeter
namespace: greeter-system
install: {kustomize: config}
controllers:
  - deployment: greeter
    source: .
apis:
  - {apiVersion: example.com/v1, kind: Greeting}
settings:
  salutation: {default: Hello, flag: --salutation}
ready:
  # A new Greeting passes the webhook, and gets its message from the controller.
  - create: {apiVersion: example.com/v1, kind: Greeting, spec: {name: Canary}}
    check: self.?status.?message.hasValue()
summary:
  - apiVersion: example.com/v1
    kind: Greeting
    states:
      - {name: Greeted, when: "self.?status.?message.hasValue()"}
      - {name: Pending}
    fields:
      message: ${{ self.?status.?message.orValue(null) }}
