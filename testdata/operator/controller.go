package main

import (
	"context"
	"fmt"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct {
	client     client.Client
	salutation string
}

// Reconcile writes a Greeting's message into its ConfigMap, and then into its status.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	greeting := &Greeting{}
	if err := r.client.Get(ctx, request.NamespacedName, greeting); err != nil || greeting.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	message := fmt.Sprintf("%s, %s!", r.salutation, greeting.Spec.Name)
	owner := metav1ac.OwnerReference().WithAPIVersion(groupVersion.String()).WithKind("Greeting").
		WithName(greeting.Name).WithUID(greeting.UID).WithController(true)
	configMap := corev1ac.ConfigMap(greeting.Name, greeting.Namespace).WithOwnerReferences(owner).WithData(map[string]string{"message": message})
	if err := r.client.Apply(ctx, configMap, fieldOwner, client.ForceOwnership); err != nil {
		return ctrl.Result{}, err
	}
	greeting.Status.Message = message
	return ctrl.Result{}, r.client.Status().Update(ctx, greeting)
}
