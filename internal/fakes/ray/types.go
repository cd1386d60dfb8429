package ray

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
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
	Workers []workerGroup `json:"workerGroupSpecs,omitempty" key:"groupName"`

	RayVersion             string            `json:"rayVersion,omitempty" sim:"ignored"`
	AutoscalerOptions      autoscalerOptions `json:"autoscalerOptions,omitzero"`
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

// autoscalerOptions have no effect, because the fake refuses the autoscaler itself.
type autoscalerOptions struct {
	Image              string              `json:"image,omitempty"`
	ImagePullPolicy    string              `json:"imagePullPolicy,omitempty"`
	Command            []string            `json:"command,omitempty"`
	Args               []string            `json:"args,omitempty"`
	IdleTimeoutSeconds *int32              `json:"idleTimeoutSeconds,omitempty"`
	UpscalingMode      string              `json:"upscalingMode,omitempty" enum:"Default|Aggressive|Conservative"`
	Version            string              `json:"version,omitempty" enum:"v1|v2"`
	Resources          *containerResources `json:"resources,omitempty"`

	Env             any `json:"env,omitempty" sim:"refused"`
	EnvFrom         any `json:"envFrom,omitempty" sim:"refused"`
	VolumeMounts    any `json:"volumeMounts,omitempty" sim:"refused"`
	SecurityContext any `json:"securityContext,omitempty" sim:"refused"`
}

type containerResources struct {
	Requests corev1.ResourceList `json:"requests,omitempty"`
	Limits   corev1.ResourceList `json:"limits,omitempty"`
	Claims   any                 `json:"claims,omitempty" sim:"refused"`
}

// nodeOptions configure Ray on a group's pods. Some combinations make the spec invalid, and the labels also reach the pods.
type nodeOptions struct {
	RayStartParams map[string]string `json:"rayStartParams,omitempty"`
	Resources      map[string]string `json:"resources,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
}

type headSpec struct {
	nodeOptions   `json:",inline"`
	Template      corev1.PodTemplateSpec `json:"template" required:"true"`
	EnableIngress *bool                  `json:"enableIngress,omitempty"`
	ServiceType   corev1.ServiceType     `json:"serviceType,omitempty"`

	IngressOptions struct {
		Host     string                    `json:"host,omitempty"`
		Path     string                    `json:"path,omitempty"`
		PathType string                    `json:"pathType,omitempty" enum:"Exact|Prefix|ImplementationSpecific"`
		TLS      []networkingv1.IngressTLS `json:"tls,omitempty"`
	} `json:"ingressOptions,omitzero" sim:"ignored"`

	HeadService any `json:"headService,omitempty" sim:"refused"`
}

type workerGroup struct {
	nodeOptions `json:",inline"`
	Name        string                 `json:"groupName" required:"true"`
	Template    corev1.PodTemplateSpec `json:"template" required:"true"`
	Replicas    int32                  `json:"replicas" default:"0"`
	MinReplicas int32                  `json:"minReplicas" default:"0"`
	MaxReplicas int32                  `json:"maxReplicas" default:"2147483647"`
	NumOfHosts  int32                  `json:"numOfHosts" default:"1"`

	Priority int32 `json:"priority" default:"0"`

	IdleTimeoutSeconds any `json:"idleTimeoutSeconds,omitempty" sim:"refused"`
	Suspend            any `json:"suspend,omitempty" sim:"refused"`
	LabelRefs          any `json:"labelRefs,omitempty" sim:"refused"`
	ScaleStrategy      struct {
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

	DesiredCPU           any `json:"desiredCPU,omitempty" sim:"refused"`
	DesiredGPU           any `json:"desiredGPU,omitempty" sim:"refused"`
	DesiredMemory        any `json:"desiredMemory,omitempty" sim:"refused"`
	DesiredTPU           any `json:"desiredTPU,omitempty" sim:"refused"`
	Endpoints            any `json:"endpoints,omitempty" sim:"refused"`
	Head                 any `json:"head,omitempty" sim:"refused"`
	LastUpdateTime       any `json:"lastUpdateTime,omitempty" sim:"refused"`
	MaxWorkerReplicas    any `json:"maxWorkerReplicas,omitempty" sim:"refused"`
	MinWorkerReplicas    any `json:"minWorkerReplicas,omitempty" sim:"refused"`
	ObservedGeneration   any `json:"observedGeneration,omitempty" sim:"refused"`
	Reason               any `json:"reason,omitempty" sim:"refused"`
	StateTransitionTimes any `json:"stateTransitionTimes,omitempty" sim:"refused"`
}

type rayJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              jobSpec   `json:"spec"`
	Status            jobStatus `json:"status,omitzero"`
}

// Submission modes.
const (
	k8sJobMode  = "K8sJobMode"
	httpMode    = "HTTPMode"
	sidecarMode = "SidecarMode"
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

	RuntimeEnvYAML string            `json:"runtimeEnvYAML,omitempty"`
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
		EndTime   any          `json:"endTime,omitempty" sim:"refused"`
	} `json:"rayJobInfo,omitzero"`

	JobStatusCheckFailureStartTime any `json:"jobStatusCheckFailureStartTime,omitempty" sim:"refused"`
	ObservedGeneration             any `json:"observedGeneration,omitempty" sim:"refused"`
	RayClusterStatus               any `json:"rayClusterStatus,omitempty" sim:"refused"`
}
