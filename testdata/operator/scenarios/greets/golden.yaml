objects:
  - {kind: Greeting, name: ada, state: Greeted, message: 'Hello, Countess!'}
