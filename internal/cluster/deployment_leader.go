package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

func (d *deploymentController) DeleteLeader(ctx context.Context, only string, kill bool) (waitForNext func(context.Context) error, _ error) {
	if d.pods != nil {
		d.races.scan(d.unreadPodLogs(ctx))
	}
	err := d.each(ctx, only, func(_ int, deployment *appsv1.Deployment) error {
		leader, held, err := d.waitForLeader(ctx, deployment, nil, nil)
		if err == nil && kill {
			err = d.killPod(ctx, leader)
		}
		if err != nil {
			return err
		}
		waitForNext = func(ctx context.Context) error {
			if _, _, err := d.waitForLeader(ctx, deployment, leader, held); err != nil {
				return err
			}
			return d.waitUntilEnded(ctx, deployment, leader)
		}
		return d.client.Delete(ctx, leader)
	})
	if err == nil && waitForNext == nil {
		err = fmt.Errorf("%s has no controller", d.component.Name)
	}
	return waitForNext, err
}

// waitForLeader returns a pod of a Deployment that holds Leases, and those Leases. If there is a former leader, it waits until another pod holds one of that one's.
func (d *deploymentController) waitForLeader(ctx context.Context, deployment *appsv1.Deployment, former *kube.Object, formerLeases []*kube.Object) (leader *kube.Object, held []*kube.Object, _ error) {
	var anonymous error
	err := kube.Retry(ctx, func() error {
		pods, err := d.livePods(ctx, deployment)
		if err != nil {
			return err
		}
		// A controller can keep its Lease in any namespace, but few users may list them all.
		leases, err := d.client.List(ctx, kube.Scope{Kind: kube.Lease})
		if apierrors.IsForbidden(err) {
			leases, err = d.client.List(ctx, kube.Scope{Kind: kube.Lease, Namespace: deployment.Namespace})
		}
		pods = slices.DeleteFunc(pods, func(pod *kube.Object) bool {
			return pod.GetDeletionTimestamp() != nil || former != nil && pod.GetUID() == former.GetUID()
		})
		leases = slices.DeleteFunc(leases, func(lease *kube.Object) bool {
			return former != nil && !slices.ContainsFunc(formerLeases, func(other *kube.Object) bool { return kube.KeyOf(other) == kube.KeyOf(lease) })
		})
		leader = lists.Find(pods, func(pod *kube.Object) bool {
			held = leasesOf(leases, install.HostnameOf(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod.GetName()}}))
			return len(held) > 0
		})
		inNamespace := lists.Filter(leases, func(lease *kube.Object) bool { return lease.GetNamespace() == deployment.Namespace })
		if machine, _ := os.Hostname(); leader == nil && d.host != nil && len(leasesOf(inNamespace, machine)) > 0 {
			anonymous = hook.Skipf("needs to tell the replicas of %s apart, but a plain process without a private network has the machine's host name", d.component.Name)
		} else if leader == nil {
			return cmp.Or(err, fmt.Errorf("no Lease names a running pod of the Deployment %s as its holder; is leader election on?", deployment.Name))
		}
		return nil
	})
	return leader, held, cmp.Or(anonymous, err)
}

// leasesOf returns the Leases that a host has won. client-go's users append a random suffix to the host's name.
// A Lease that is named after its holder only shows that this replica is alive.
func leasesOf(leases []*kube.Object, host string) []*kube.Object {
	return lists.Filter(leases, func(lease *kube.Object) bool {
		return strings.HasPrefix(kube.Field[string](lease, "spec", "holderIdentity")+"_", host+"_") && !strings.Contains(lease.GetName(), host)
	})
}
