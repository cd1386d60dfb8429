package mcad

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type appWrapper struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              wrapperSpec   `json:"spec" required:"true"`
	Status            wrapperStatus `json:"status,omitzero"`
}

type wrapperSpec struct {
	Priority int32 `json:"priority,omitempty"`
	// The slope matters only with dynamic priority, which no setting enables.
	PrioritySlope float64 `json:"priorityslope,omitempty" sim:"ignored"`
	Resources     struct {
		GenericItems []item `json:"GenericItems,omitempty"`
	} `json:"resources" required:"true"`
	SchedulingSpec *schedulingSpec       `json:"schedulingSpec,omitempty"`
	Selector       *metav1.LabelSelector `json:"selector,omitempty" sim:"ignored"`
	Service        *service              `json:"service,omitempty" sim:"ignored"`
}

// service is part of the API, but MCAD ignores it.
type service struct {
	Spec struct {
		corev1.ServiceSpec `json:",inline"`
		Ports              []servicePort `json:"ports,omitempty" key:"port,protocol"`
	} `json:"spec" required:"true"`
}

type servicePort struct {
	corev1.ServicePort `json:",inline"`
	Port               int32  `json:"port" required:"true"`
	Protocol           string `json:"protocol,omitempty" default:"TCP"`
}

type requeuing struct {
	GrowthType           string `json:"growthType,omitempty" default:"exponential"`
	InitialTimeInSeconds int64  `json:"initialTimeInSeconds,omitempty"`
	TimeInSeconds        int64  `json:"timeInSeconds,omitempty" default:"300"`
	MaxTimeInSeconds     int64  `json:"maxTimeInSeconds,omitempty" default:"0"`
	NumRequeuings        int64  `json:"numRequeuings,omitempty" default:"0"`
	MaxNumRequeuings     int64  `json:"maxNumRequeuings,omitempty" default:"0"`
}

type schedulingSpec struct {
	MinAvailable int64 `json:"minAvailable,omitempty" sim:"refused"`
	// Requeuing has no effect without minAvailable.
	Requeuing        *requeuing        `json:"requeuing,omitempty" sim:"ignored"`
	DispatchDuration map[string]any    `json:"dispatchDuration,omitempty" sim:"refused"`
	NodeSelector     map[string]string `json:"nodeSelector,omitempty" sim:"ignored"`
}

type item struct {
	Template         map[string]any `json:"generictemplate,omitempty" embedded:"true"`
	PodResources     []podResources `json:"custompodresources,omitempty"`
	CompletionStatus string         `json:"completionstatus,omitempty"`
	Replicas         int32          `json:"replicas,omitempty" sim:"ignored"`
	Allocated        int32          `json:"allocated,omitempty" sim:"ignored"`
	MinAvailable     int32          `json:"minavailable,omitempty" sim:"ignored"`
	Priority         int32          `json:"priority,omitempty" sim:"ignored"`
	PrioritySlope    float64        `json:"priorityslope,omitempty" sim:"ignored"`
}

type podResources struct {
	Replicas int64               `json:"replicas" required:"true"`
	Requests corev1.ResourceList `json:"requests" required:"true"`
	Limits   corev1.ResourceList `json:"limits,omitempty"`
}

// The values of status.state.
const (
	pending        = "Pending"
	running        = "Running"
	holdCompletion = "RunningHoldCompletion"
	completed      = "Completed"
	failed         = "Failed"
)

type wrapperStatus struct {
	State          string           `json:"state,omitempty"`
	QueueJobState  string           `json:"queuejobstate,omitempty"`
	CanRun         bool             `json:"canrun,omitempty"`
	Conditions     []condition      `json:"conditions,omitempty"`
	SystemPriority float64          `json:"systempriority,omitempty"`
	FirstSeen      metav1.MicroTime `json:"controllerfirsttimestamp,omitzero"`

	// MCAD does not keep these up to date, so no scenario can rely on them. They are declared
	// so that a real controller can run against this CRD.
	Pending              int32  `json:"pending,omitempty" sim:"ignored"`
	Running              int32  `json:"running,omitempty" sim:"ignored"`
	Succeeded            int32  `json:"Succeeded,omitempty" sim:"ignored"`
	Failed               int32  `json:"failed,omitempty" sim:"ignored"`
	Template             int32  `json:"template,omitempty" sim:"ignored"`
	Message              string `json:"message,omitempty" sim:"ignored"`
	Sender               string `json:"sender,omitempty" sim:"ignored"`
	FilterIgnore         bool   `json:"filterignore,omitempty" sim:"ignored"`
	Local                bool   `json:"local,omitempty" sim:"ignored"`
	IsDispatched         bool   `json:"isdispatched,omitempty" sim:"ignored"`
	FirstDispatched      any    `json:"controllerfirstdispatchtimestamp,omitempty" sim:"ignored"`
	PendingPodConditions any    `json:"pendingpodconditions,omitempty" sim:"ignored"`
	Requeueings          int64  `json:"numberOfRequeueings,omitempty" sim:"ignored"`
	RequeueingTime       int64  `json:"requeueingTimeInSeconds,omitempty" sim:"ignored"`
	TotalCPU             int32  `json:"totalcpu,omitempty" sim:"ignored"`
	TotalMemory          int32  `json:"totalmemory,omitempty" sim:"ignored"`
	TotalGPU             int32  `json:"totalgpu,omitempty" sim:"ignored"`
}

type condition struct {
	Type         string           `json:"type" required:"true"`
	Status       string           `json:"status" required:"true"`
	Reason       string           `json:"reason,omitempty"`
	Message      string           `json:"message,omitempty"`
	Updated      metav1.MicroTime `json:"lastUpdateMicroTime,omitzero"`
	Transitioned metav1.MicroTime `json:"lastTransitionMicroTime,omitzero"`
}

type quotaSubtree struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              subtreeSpec    `json:"spec" required:"true"`
	Status            map[string]any `json:"status,omitempty" sim:"ignored"`
}

type subtreeSpec struct {
	Parent          string  `json:"parent,omitempty"`
	ParentNamespace string  `json:"parentNamespace,omitempty" sim:"ignored"`
	Children        []child `json:"children,omitempty"`
}

type child struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty" sim:"ignored"`
	Path      string `json:"path,omitempty" sim:"ignored"`
	Quotas    quotas `json:"quotas,omitzero"`
}

type quotas struct {
	Requests  corev1.ResourceList `json:"requests,omitempty"`
	HardLimit bool                `json:"hardLimit,omitempty"`
	Disabled  bool                `json:"disabled,omitempty" sim:"ignored"`
}
