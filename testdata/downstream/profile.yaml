params: {size: 3}
