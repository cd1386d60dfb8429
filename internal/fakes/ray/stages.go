package ray

import (
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"
)

// observation is what the operator sees of a RayJob's cluster, its submitter and its job in Ray.
type observation struct {
	// leftovers is set while the RayJob's own cluster or its submitter exists.
	leftovers    bool
	clusterReady bool
	// submitter is Complete, Failed, or "" while it runs. In a mode that has no submitter it is Complete.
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
	case yaml.Unmarshal([]byte(s.RuntimeEnvYAML), new(map[string]any)) != nil:
		return errors.New("runtimeEnvYAML is not a YAML map")
	}
	return nil
}

func (j *rayJob) validate() error {
	if !isValidName(j.Name, maxJobName) {
		return errors.New("the name is too long, or is not a DNS label")
	}
	return j.Spec.validate()
}

// nextStage returns a RayJob's next stage, which may be the current stage. If the job has failed, it also returns the reason.
func nextStage(current stage, suspend bool, observed observation) (next stage, reason string) {
	switch {
	case current == stageNew && suspend:
		return stageSuspended, ""
	case current == stageNew:
		return stageInitializing, ""
	case current == stageSuspended && !suspend:
		return stageNew, ""
	case current == stageSuspending && !observed.leftovers:
		return stageSuspended, ""
	case current != stageInitializing && current != stageRunning:
		// The other stages are final, or wait for one of the cases above.
	case suspend:
		return stageSuspending, ""
	case current == stageInitializing && observed.clusterReady:
		return stageRunning, ""
	case current == stageInitializing, observed.submitter == "":
		// The cluster is not ready, or the submitter still runs.
	case observed.progress == failed:
		return stageFailed, "AppFailed"
	case observed.submitter == batchv1.JobFailed:
		return stageFailed, "SubmissionFailed"
	case observed.progress == succeeded:
		return stageComplete, ""
	}
	return current, ""
}
