package trace

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// RecordedColumns are the first columns of a recording. The last one identifies the row's Workload.
var RecordedColumns = []string{
	nameField, namespaceField, queueField, submittedField, startedField, durationField, podsField, priorityField,
	"cpu", "memory", string(GPU), nodeSelectorField, topologyField, uidField,
}

// Cells returns the job as a row of a table, by the headers of the columns. Read gives the same job for it.
func (j Job) Cells(uid string) map[string]string {
	cells := map[string]string{
		nameField: j.Name, namespaceField: j.Namespace, queueField: j.Queue, submittedField: j.Submitted.UTC().Format(time.RFC3339Nano),
		durationField: strconv.FormatFloat(float64(j.Duration.Milliseconds())/1000, 'f', -1, 64), podsField: strconv.FormatInt(j.Pods, 10), priorityField: j.Priority,
		nodeSelectorField: j.NodeSelector.String(), topologyField: j.Topology, uidField: uid,
	}
	if !j.Started.IsZero() {
		cells[startedField] = j.Started.UTC().Format(time.RFC3339Nano)
	}
	for name, amount := range j.Requests {
		if isResource(string(name)) {
			cells[string(name)] = amountText(name, amount)
		}
	}
	return cells
}

func amountText(name corev1.ResourceName, amount int64) string {
	switch {
	case name == corev1.ResourceCPU:
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	case capacity.IsBytes(name) && amount%1024 == 0:
		quantity := capacity.Quantity(corev1.ResourceMemory, amount)
		return quantity.String()
	case capacity.IsBytes(name) && amount < smallestPlainBytes:
		return strconv.FormatInt(amount, 10) + "B"
	}
	return strconv.FormatInt(amount, 10)
}
