simulation:
  nodes: [{count: 1}]
