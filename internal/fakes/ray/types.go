package ray

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type rayCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              clusterSpec   `json:"spec"`
	Status            clusterStatus `json:"status,omitzero"`
}

type clusterSpec struct {
	Suspend *bool         `json:"suspend,omitempty"`
	Head    headSpec      `json:"headGroupSpec" required:"true"`
	Workers []workerGroup `json:"workerGroupSpecs,omitempty"`

	RayVersion             string            `json:"rayVersion,omitempty" sim:"ignored"`
	AutoscalerOptions      map[string]any    `json:"autoscalerOptions,omitempty" sim:"ignored"`
	HeadServiceAnnotations map[string]string `json:"headServiceAnnotations,omitempty" sim:"ignored"`

	EnableInTreeAutoscaling  *bool `json:"enableInTreeAutoscaling,omitempty" sim:"refused"`
	AuthOptions              any   `json:"authOptions,omitempty" sim:"refused"`
	GCSFaultToleranceOptions any   `json:"gcsFaultToleranceOptions,omitempty" sim:"refused"`
	HistoryServerOptions     any   `json:"historyServerOptions,omitempty" sim:"refused"`
	IdleSuspend              any   `json:"idleSuspend,omitempty" sim:"refused"`
	IdleTerminationOptions   any   `json:"idleTerminationOptions,omitempty" sim:"refused"`
	ManagedBy                any   `json:"managedBy,omitempty" sim:"refused"`
	NetworkPolicy            any   `json:"networkPolicy,omitempty" sim:"refused"`
	TLSOptions               any   `json:"tlsOptions,omitempty" sim:"refused"`
	UpgradeStrategy          any   `json:"upgradeStrategy,omitempty" sim:"refused"`
}

type headSpec struct {
	Template      corev1.PodTemplateSpec `json:"template" required:"true"`
	EnableIngress *bool                  `json:"enableIngress,omitempty"`

	RayStartParams map[string]string `json:"rayStartParams,omitempty" sim:"ignored"`
	Resources      map[string]string `json:"resources,omitempty" sim:"ignored"`
	Labels         map[string]string `json:"labels,omitempty" sim:"ignored"`
	ServiceType    string            `json:"serviceType,omitempty" sim:"ignored"`
	IngressOptions map[string]any    `json:"ingressOptions,omitempty" sim:"ignored"`

	HeadService any `json:"headService,omitempty" sim:"refused"`
}

type workerGroup struct {
	Name        string                 `json:"groupName" required:"true"`
	Template    corev1.PodTemplateSpec `json:"template" required:"true"`
	Replicas    int32                  `json:"replicas" default:"0"`
	MinReplicas int32                  `json:"minReplicas" default:"0"`
	MaxReplicas int32                  `json:"maxReplicas" default:"2147483647"`
	NumOfHosts  int32                  `json:"numOfHosts" default:"1"`

	RayStartParams     map[string]string `json:"rayStartParams,omitempty" sim:"ignored"`
	Resources          map[string]string `json:"resources,omitempty" sim:"ignored"`
	Labels             map[string]string `json:"labels,omitempty" sim:"ignored"`
	IdleTimeoutSeconds *int32            `json:"idleTimeoutSeconds,omitempty" sim:"ignored"`
	Priority           *int32            `json:"priority,omitempty" sim:"ignored"`

	Suspend       any `json:"suspend,omitempty" sim:"refused"`
	LabelRefs     any `json:"labelRefs,omitempty" sim:"refused"`
	ScaleStrategy struct {
		WorkersToDelete any `json:"workersToDelete,omitempty" sim:"refused"`
		ScaleGate       any `json:"scaleGate,omitempty" sim:"refused"`
	} `json:"scaleStrategy,omitzero"`
}

// States of a RayCluster.
const (
	ready     = "ready"
	suspended = "suspended"
)

type clusterStatus struct {
	State                   string             `json:"state,omitempty"`
	Conditions              []metav1.Condition `json:"conditions,omitempty"`
	DesiredWorkerReplicas   int32              `json:"desiredWorkerReplicas,omitempty"`
	AvailableWorkerReplicas int32              `json:"availableWorkerReplicas,omitempty"`
	ReadyWorkerReplicas     int32              `json:"readyWorkerReplicas,omitempty"`
}

type rayJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              jobSpec   `json:"spec"`
	Status            jobStatus `json:"status,omitzero"`
}

// Submission modes.
const (
	k8sJobMode = "K8sJobMode"
	httpMode   = "HTTPMode"
)

type jobSpec struct {
	Entrypoint               string                  `json:"entrypoint,omitempty"`
	JobID                    string                  `json:"jobId,omitempty"`
	Cluster                  *clusterSpec            `json:"rayClusterSpec,omitempty"`
	ClusterSelector          map[string]string       `json:"clusterSelector,omitempty"`
	SubmissionMode           string                  `json:"submissionMode,omitempty" default:"K8sJobMode"`
	SubmitterPodTemplate     *corev1.PodTemplateSpec `json:"submitterPodTemplate,omitempty"`
	Suspend                  bool                    `json:"suspend,omitempty"`
	ShutdownAfterJobFinishes bool                    `json:"shutdownAfterJobFinishes,omitempty"`
	TTLSecondsAfterFinished  int32                   `json:"ttlSecondsAfterFinished,omitempty" default:"0"`
	BackoffLimit             int32                   `json:"backoffLimit,omitempty" default:"0"`
	SubmitterConfig          struct {
		BackoffLimit *int32 `json:"backoffLimit,omitempty"`
	} `json:"submitterConfig,omitzero"`

	RuntimeEnvYAML string            `json:"runtimeEnvYAML,omitempty" sim:"ignored"`
	Metadata       map[string]string `json:"metadata,omitempty" sim:"ignored"`

	ActiveDeadlineSeconds     any `json:"activeDeadlineSeconds,omitempty" sim:"refused"`
	PreRunningDeadlineSeconds any `json:"preRunningDeadlineSeconds,omitempty" sim:"refused"`
	DeletionStrategy          any `json:"deletionStrategy,omitempty" sim:"refused"`
	EntrypointNumCpus         any `json:"entrypointNumCpus,omitempty" sim:"refused"`
	EntrypointNumGpus         any `json:"entrypointNumGpus,omitempty" sim:"refused"`
	EntrypointResources       any `json:"entrypointResources,omitempty" sim:"refused"`
	ManagedBy                 any `json:"managedBy,omitempty" sim:"refused"`
}

// stage is a RayJob's jobDeploymentStatus.
type stage string

const (
	stageNew          stage = ""
	stageInitializing stage = "Initializing"
	stageRunning      stage = "Running"
	stageSuspending   stage = "Suspending"
	stageSuspended    stage = "Suspended"
	stageComplete     stage = "Complete"
	stageFailed       stage = "Failed"
	stageInvalid      stage = "ValidationFailed"
)

type jobStatus struct {
	Stage          stage        `json:"jobDeploymentStatus,omitempty"`
	JobStatus      progress     `json:"jobStatus,omitempty"`
	Reason         string       `json:"reason,omitempty"`
	Message        string       `json:"message,omitempty"`
	JobID          string       `json:"jobId,omitempty"`
	RayClusterName string       `json:"rayClusterName,omitempty"`
	DashboardURL   string       `json:"dashboardURL,omitempty"`
	StartTime      *metav1.Time `json:"startTime,omitempty"`
	EndTime        *metav1.Time `json:"endTime,omitempty"`
	Succeeded      int32        `json:"succeeded,omitempty"`
	Failed         int32        `json:"failed,omitempty"`
	RayJobInfo     struct {
		StartTime *metav1.Time `json:"startTime,omitempty"`
	} `json:"rayJobInfo,omitzero"`
}

type refusedKind struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              map[string]any `json:"spec,omitempty" sim:"refused"`
}
