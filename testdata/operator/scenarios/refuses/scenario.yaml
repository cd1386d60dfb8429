description: The webhook refuses a name without a capital letter.
needs: [greeter]
steps:
  - reject: ../greeting.yaml
    with: {name: ada}
    message: spec.name must begin with a capital letter
