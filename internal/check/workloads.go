package check

import "context"

// isWorkload reports whether a document is work that a team submits. Such a document is not applied with the configuration.
func (*configuration) isWorkload(*document) bool { return false }

// judgeWorkloads submits the workloads among the files, and fills in verdicts.
func (*Result) judgeWorkloads(context.Context, Input, Starter) error { return nil }
