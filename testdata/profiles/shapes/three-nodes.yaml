simulation:
  nodes: [{count: 3}]
