// Package policies holds admission policies that an administrator can apply as they are.
package policies

import _ "embed"

// RayIngress keeps RayClusters from being exposed through an Ingress.
//
//go:embed ray-ingress.yaml
var RayIngress []byte
