package cluster

import (
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

var _ engine.LocalLogs = (*sharedSandbox)(nil)

func (s *sharedSandbox) PodLog(pod *kube.Object) ([]byte, bool) {
	if s.cluster.podLog == nil {
		return nil, false
	}
	return s.cluster.podLog(pod)
}
