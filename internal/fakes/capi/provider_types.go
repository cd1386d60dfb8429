package capi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type apiEndpoint struct {
	Host string `json:"host"`
	Port int32  `json:"port"`
}

// instanceSpec has the fields of an AWSMachine or an AzureMachine that the fakes write.
type instanceSpec struct {
	ProviderID               string        `json:"providerID,omitempty"`
	InstanceType             string        `json:"instanceType,omitempty" sim:"ignored"`
	VMSize                   string        `json:"vmSize,omitempty" sim:"ignored"`
	AdditionalSecurityGroups []resourceRef `json:"additionalSecurityGroups,omitempty"`
}

type awsMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   instanceSpec `json:"spec"`
	Status struct {
		Ready          bool   `json:"ready,omitempty"`
		FailureReason  string `json:"failureReason,omitempty"`
		FailureMessage string `json:"failureMessage,omitempty"`
	} `json:"status,omitzero"`
}

type awsMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Template struct {
			Spec instanceSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type (
	azureMachine         awsMachine
	azureMachineTemplate awsMachineTemplate
)
