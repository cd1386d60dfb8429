package capi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type conditions struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type clusterDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Template   string         `json:"template" required:"true"`
		Credential string         `json:"credential,omitempty"`
		Config     map[string]any `json:"config,omitempty"`

		CleanupOnDeletion    bool  `json:"cleanupOnDeletion,omitempty"`
		PropagateCredentials *bool `json:"propagateCredentials,omitempty"`

		DryRun      bool           `json:"dryRun,omitempty" sim:"refused"`
		ClusterAuth string         `json:"clusterAuth,omitempty" sim:"refused"`
		DataSource  string         `json:"dataSource,omitempty" sim:"refused"`
		AuditPolicy string         `json:"auditPolicy,omitempty" sim:"refused"`
		IPAMClaim   map[string]any `json:"ipamClaim,omitempty" sim:"refused"`
		ServiceSpec map[string]any `json:"serviceSpec,omitempty" sim:"refused"`
	} `json:"spec" required:"true"`
	Status conditions `json:"status,omitzero"`
}

type clusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Helm struct {
			ChartRef struct {
				Name      string `json:"name" required:"true"`
				Kind      string `json:"kind" required:"true" enum:"OCIRepository|HelmChart|ExternalArtifact" sim:"ignored"`
				Namespace string `json:"namespace,omitempty" sim:"ignored"`
			} `json:"chartRef,omitzero"`
			ChartSpec map[string]any `json:"chartSpec,omitempty" sim:"refused"`
		} `json:"helm" required:"true"`
		ProviderContracts map[string]string `json:"providerContracts,omitempty" sim:"refused"`
		KubernetesVersion string            `json:"k8sVersion,omitempty" sim:"ignored"`
		Providers         []string          `json:"providers,omitempty" sim:"refused"`
	} `json:"spec" required:"true"`
	Status struct {
		Valid bool `json:"valid,omitempty"`
	} `json:"status,omitzero"`
}

type credential struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		IdentityRef corev1.ObjectReference `json:"identityRef" required:"true"`
		Region      string                 `json:"region,omitempty"`
		Description string                 `json:"description,omitempty" sim:"ignored"`
	} `json:"spec" required:"true"`
	Status struct {
		Ready bool `json:"ready,omitempty"`
	} `json:"status,omitzero"`
}

type region struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		ClusterDeployment struct {
			Namespace string `json:"namespace" required:"true"`
			Name      string `json:"name" required:"true"`
		} `json:"clusterDeployment,omitzero"`
		KubeConfig map[string]any `json:"kubeConfig,omitempty" sim:"refused"`
		Core       map[string]any `json:"core,omitempty" sim:"refused"`
		Providers  []provider     `json:"providers,omitempty"`
	} `json:"spec" required:"true"`
	Status conditions `json:"status,omitzero"`
}

type provider struct {
	Name     string         `json:"name" required:"true"`
	Template string         `json:"template,omitempty" sim:"ignored"`
	Config   map[string]any `json:"config,omitempty" sim:"ignored"`
}
