# No training reaches this, so each MNIST scenario must fail with the program's own error.
params:
  mnist: {minAccuracy: 0.999}
