package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// cmd/aws-purge identifies a probe's volume by the namespace and name of its claim.
const (
	probeNamespace = "default"
	claimSuffix    = "-seatrial-probe"
)

const (
	probeName      = "seatrial-probe"
	removalTimeout = 5 * time.Minute
)

var serviceKind = kube.KindOf("v1", "Service")

// probes are the objects that one step creates inside the new cluster, to test its volumes and load balancers.
type probes struct {
	*clusterCheck
	workload *kube.Client
	created  []*kube.Object
}

func (p *probes) bindVolume(ctx context.Context) error {
	name := p.Cluster + claimSuffix
	claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	assignsUsers, err := p.workload.AssignsUsers()
	if err != nil {
		return fmt.Errorf("the cluster %s does not answer: %w", p.Cluster, err)
	}
	// Create a pod too, because most StorageClasses bind a claim only once a pod uses it.
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers: []corev1.Container{{
			Name: "probe", Image: p.scene.Profile.Images["base"], Command: []string{"sleep", "infinity"},
			VolumeMounts:    []corev1.VolumeMount{{Name: "probe", MountPath: "/probe"}},
			SecurityContext: p.scene.Profile.SecurityContext(assignsUsers),
		}},
		Volumes: []corev1.Volume{{Name: "probe", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}}},
	}}
	if err := p.create(ctx, kube.PersistentVolumeClaim, name, claim); err != nil {
		return err
	}
	if err := p.create(ctx, kube.Pod, probeName, pod); err != nil {
		return err
	}
	return p.waitForProbe(ctx, kube.PersistentVolumeClaim, name, unbound)
}

func unbound(claim *kube.Object) (missing string, err error) {
	switch {
	case phase(claim) == string(corev1.ClaimBound):
		return "", nil
	case phase(claim) == string(corev1.ClaimLost):
		return "", hook.Failf("gave up: %s has lost its volume", title(claim))
	case kube.Field[string](claim, "spec", "storageClassName") == "":
		return title(claim) + " is not bound, and the new cluster has no default StorageClass", nil
	}
	return title(claim) + " is not bound", nil
}

func (p *probes) getAddress(ctx context.Context) error {
	service := &corev1.Service{Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 8765}},
		// Select no pod, so that the load balancer exposes nothing.
		Selector: map[string]string{"seatrial.test/probe": "none"},
	}}
	if err := p.create(ctx, serviceKind, probeName, service); err != nil {
		return err
	}
	return p.waitForProbe(ctx, serviceKind, probeName, withoutAddress)
}

func withoutAddress(service *kube.Object) (missing string, err error) {
	typed, err := kube.Typed[corev1.Service](service)
	if slices.ContainsFunc(typed.Status.LoadBalancer.Ingress, func(i corev1.LoadBalancerIngress) bool { return cmp.Or(i.Hostname, i.IP) != "" }) {
		return "", err
	}
	return "the LoadBalancer " + title(service) + " has no address", err
}

func (p *probes) create(ctx context.Context, kind kube.Kind, name string, typed any) error {
	object, err := kube.Untyped(kind, typed)
	if err != nil {
		return err
	}
	object.SetNamespace(probeNamespace)
	object.SetName(name)
	object.SetLabels(p.scene.Labels)
	// Record it before the write, because the write may succeed even if its response is lost.
	p.created = append(p.created, object)
	_, err = p.workload.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		var found *kube.Object
		found, err = p.workload.Get(ctx, kind, probeNamespace, name)
		if err == nil && !p.isOurs(found) {
			err = errors.New("it exists already, and this scenario did not create it")
		}
	}
	if err != nil {
		return fmt.Errorf("cannot create %s in the cluster %s: %w", title(object), p.Cluster, err)
	}
	return nil
}

func (p *probes) isOurs(object *kube.Object) bool {
	return object.GetLabels()[kube.ScenarioLabel] == p.scene.ID
}

func (p *probes) waitForProbe(ctx context.Context, kind kube.Kind, name string, condition func(*kube.Object) (string, error)) error {
	return p.waitForCreation(ctx, func(parts) (string, error) {
		switch probe, err := p.get(ctx, p.workload, kind, probeNamespace, name); {
		case err != nil:
			return fmt.Sprintf("the cluster %s does not answer: %v", p.Cluster, err), nil
		case probe == nil:
			return "", hook.Failf("gave up: something deleted the %s %s", kind.Kind, name)
		default:
			return condition(probe)
		}
	})
}

// remove deletes the probes and waits until they are gone, because only then has the cloud released their disk and load balancer.
func (p *probes) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout+time.Minute)
	defer cancel()
	var deleted []*kube.Object
	var problems []error
	for _, written := range slices.Backward(p.created) {
		object, err := p.workload.Get(ctx, written.GroupVersionKind(), probeNamespace, written.GetName())
		if err == nil && p.isOurs(object) {
			volumes, volumeErr := p.setReclaimPolicyDelete(ctx, object)
			deleted = slices.Concat(deleted, []*kube.Object{object}, volumes)
			err = errors.Join(volumeErr, p.workload.Delete(ctx, object))
		}
		if !apierrors.IsNotFound(err) {
			problems = append(problems, err)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("cannot remove the probes from the cluster %s: %w", p.Cluster, err)
	}
	return p.scene.Wait(ctx, removalTimeout, func() (string, error) {
		for _, object := range deleted {
			if left, err := p.get(ctx, p.workload, object.GroupVersionKind(), object.GetNamespace(), object.GetName()); left != nil || err != nil {
				return fmt.Sprintf("the probe's %s is still in the cluster %s", title(object), p.Cluster), err
			}
		}
		return "", nil
	})
}

// setReclaimPolicyDelete sets the reclaim policy Delete on the claim's volume, and returns that volume.
// It returns nothing unless the volume was provisioned for this claim.
func (p *probes) setReclaimPolicyDelete(ctx context.Context, claim *kube.Object) ([]*kube.Object, error) {
	name := kube.Field[string](claim, "spec", "volumeName")
	if name != "pvc-"+string(claim.GetUID()) {
		return nil, nil
	}
	volume := kube.NewObject(kube.PersistentVolume, "", name)
	_, err := p.workload.Merge(ctx, volume, map[string]any{"spec": map[string]any{"persistentVolumeReclaimPolicy": "Delete"}})
	return []*kube.Object{volume}, err
}

// keptVolume is the volume of a probe that keepProbes left in the cluster. Deleting the cluster must remove it.
type keptVolume struct {
	workload *kube.Client
	name     string
	gone     bool
}

// keep leaves the probes in the cluster, and records their volume for cluster-deleted to check.
func (p *probes) keep(ctx context.Context) error {
	claim, err := p.workload.Get(ctx, kube.PersistentVolumeClaim, probeNamespace, p.Cluster+claimSuffix)
	if err != nil {
		return err
	}
	volumes, err := p.setReclaimPolicyDelete(ctx, claim)
	if err != nil {
		return err
	}
	if len(volumes) == 0 {
		return fmt.Errorf("keepProbes would prove nothing, because the volume of %s was not made for it, and need not go with it", title(claim))
	}
	p.kept = &keptVolume{workload: p.workload, name: volumes[0].GetName()}
	return nil
}

// checkKeptVolume fails if the cluster is gone and no earlier call saw that the kept volume was deleted. Nothing removes the volume's disk once the cluster is
// gone.
func (s *clusterCheck) checkKeptVolume(ctx context.Context, clusterIsGone bool) error {
	volume := s.kept
	if volume == nil || volume.gone {
		return nil
	}
	// Use a short timeout, because a request to an API server that is shutting down can hang.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := volume.workload.Get(ctx, kube.PersistentVolume, "", volume.name)
	volume.gone = apierrors.IsNotFound(err)
	if clusterIsGone && !volume.gone {
		return hook.Failf("the cluster %s is gone, but its PersistentVolume %s was not seen to go first, so its disk may be left", s.Cluster, volume.name)
	}
	return nil
}
