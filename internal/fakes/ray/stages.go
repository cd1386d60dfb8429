package ray

import (
	"errors"

	batchv1 "k8s.io/api/batch/v1"
)

// facts are what the operator sees of a RayJob's surroundings.
type facts struct {
	// leftovers is set while the RayJob's own cluster or its submitter exists.
	leftovers    bool
	clusterReady bool
	// submitter is Complete, Failed or "". Without a submitter it is Complete.
	submitter batchv1.JobConditionType
	progress  progress
}

func (s *jobSpec) validate() error {
	selects := len(s.ClusterSelector) > 0
	switch {
	case s.Suspend && !s.ShutdownAfterJobFinishes:
		return errors.New("suspend needs shutdownAfterJobFinishes")
	case s.TTLSecondsAfterFinished < 0:
		return errors.New("ttlSecondsAfterFinished is negative")
	case s.TTLSecondsAfterFinished > 0 && !s.ShutdownAfterJobFinishes:
		return errors.New("ttlSecondsAfterFinished needs shutdownAfterJobFinishes")
	case s.Suspend && selects:
		return errors.New("suspend does not go with clusterSelector")
	case selects && s.ClusterSelector[clusterLabel] == "":
		return errors.New("clusterSelector needs the key " + clusterLabel)
	case !selects && s.Cluster == nil:
		return errors.New("one of rayClusterSpec and clusterSelector is needed")
	case s.Cluster != nil && !s.Cluster.isValid():
		return errors.New("rayClusterSpec is invalid")
	}
	return nil
}

// nextStage returns the stage that follows, which may be the same, and the reason for a failure.
func nextStage(now stage, suspend bool, f facts) (next stage, reason string) {
	switch {
	case now == stageNew && suspend:
		return stageSuspended, ""
	case now == stageNew:
		return stageInitializing, ""
	case now == stageSuspended && !suspend:
		return stageNew, ""
	case now == stageSuspending && !f.leftovers:
		return stageSuspended, ""
	case now != stageInitializing && now != stageRunning:
	case suspend:
		return stageSuspending, ""
	case now == stageInitializing && f.clusterReady:
		return stageRunning, ""
	case now == stageInitializing, f.submitter == "":
	case f.progress == failed:
		return stageFailed, "AppFailed"
	case f.submitter == batchv1.JobFailed:
		return stageFailed, "SubmissionFailed"
	case f.progress == succeeded:
		return stageComplete, ""
	}
	return now, ""
}
