# The simulation serves Cluster API in its older version only.
params: {kcm: {clusterAPI: v1beta1}}
