package report

import "io"

// WorkloadVerdict says whether a workload among the files will run.
type WorkloadVerdict struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	At        string `json:"at"`
	Verdict   string `json:"verdict"`
	Reason    string `json:"reason,omitempty"`
}

func (*Queues) printWorkloads(io.Writer) {}

func (*Queues) markdownWorkloads() string { return "" }
