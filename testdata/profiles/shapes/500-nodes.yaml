simulation:
  nodes: [{count: 500}]
