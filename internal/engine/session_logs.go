package engine

import "github.com/seatrial-k8s/seatrial/internal/kube"

// ControllerLog returns what the program of a controller's pod has printed so far. It returns false unless that is a process of this machine.
func (s *Session) ControllerLog(pod *kube.Object) ([]byte, bool) { return localLog(s, pod) }
