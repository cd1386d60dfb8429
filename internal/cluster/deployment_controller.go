package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// deploymentController scales a component's Deployment to nothing and back. A rolling
// restart would run two controllers at once, and not all of them elect a leader.
type deploymentController struct {
	setting   Setting
	client    *kube.Client
	component *component.Component
}

func (d deploymentController) identity() *kube.Object {
	return kube.NewObject(kube.Deployment, d.component.Profile.Namespace, d.component.Profile.Deployment)
}

// asFound reads the Deployment as it was before this run changed it.
func (d deploymentController) asFound(ctx context.Context) (*appsv1.Deployment, error) {
	object, err := d.client.Get(ctx, kube.Deployment, d.component.Profile.Namespace, d.component.Profile.Deployment)
	if err == nil {
		object, err = undo.Original(object)
	}
	if err != nil {
		return nil, fmt.Errorf("the Deployment of %s: %w", d.component.Name, err)
	}
	return kube.Typed[appsv1.Deployment](object)
}

func (d deploymentController) pods(ctx context.Context) (kube.Scope, error) {
	deployment, err := d.asFound(ctx)
	if err != nil {
		return kube.Scope{}, err
	}
	return install.PodsOf(deployment, deployment.Namespace), nil
}

// awaitAsFound keeps a scenario from a controller that is down, or that a dead run left stopped or altered.
func (d deploymentController) awaitAsFound(ctx context.Context) error {
	if d.component.Profile.Deployment == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, d.setting.Profile.Timeouts.Start.Time())
	defer cancel()
	defer progress.Waitingf("waiting until %s has a ready pod", d.component.Name)()
	return d.client.Await(ctx, kube.ScopeOf(d.identity()), func(found []*kube.Object) (string, error) {
		name := kube.Describe(d.identity())
		if len(found) == 0 {
			return "", fmt.Errorf("there is no %s", name)
		}
		if err := undo.Unrestored(found[0]); err != nil || kube.Field[int64](found[0], "status", "readyReplicas") > 0 {
			return "", err
		}
		return name + " has no ready pod", nil
	})
}

func (d deploymentController) Start(ctx context.Context, settings map[string]any) error {
	wanted, err := d.asFound(ctx)
	if err != nil {
		return err
	}
	container := install.MainContainer(&wanted.Spec.Template)
	if d.component.Configure != nil {
		d.component.Configure(container, settings)
	}
	if name, _ := settings[component.ReleaseSetting].(string); name != "" && name != profile.CurrentRelease {
		release, err := d.component.Profile.ReleaseNamed(name)
		if err != nil {
			return err
		}
		container.Image = release.TaggedImage()
	}
	return undo.Change(ctx, d.client, d.setting.Run, d.identity(), func(deployment *appsv1.Deployment) {
		deployment.Spec.Replicas, deployment.Spec.Template = wanted.Spec.Replicas, wanted.Spec.Template
	})
}

func (d deploymentController) AwaitStart(ctx context.Context) error {
	if err := install.AwaitRollout(ctx, d.client, d.identity()); err != nil {
		return err
	}
	return install.AwaitWorks(ctx, d.client, d.component, d.setting.Profile, d.setting.Run)
}

func (d deploymentController) Stop(ctx context.Context, kill bool) error {
	if kill {
		// Scaling down first would give the pods their whole grace period. With none, they would vanish while they still run.
		scope, err := d.pods(ctx)
		if err == nil {
			err = d.client.CoreV1().Pods(scope.Namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(1), metav1.ListOptions{LabelSelector: scope.Labels})
		}
		if err != nil {
			return err
		}
	}
	return undo.Change(ctx, d.client, d.setting.Run, d.identity(), func(deployment *appsv1.Deployment) { deployment.Spec.Replicas = new(int32) })
}

func (d deploymentController) AwaitStop(ctx context.Context) error {
	scope, err := d.pods(ctx)
	if err == nil {
		err = install.AwaitRollout(ctx, d.client, d.identity())
	}
	if err != nil {
		return err
	}
	return d.client.Await(ctx, scope, func(pods []*kube.Object) (string, error) {
		for _, pod := range pods {
			if phase := corev1.PodPhase(kube.Field[string](pod, "status", "phase")); phase != corev1.PodFailed && phase != corev1.PodSucceeded {
				return kube.Describe(pod) + " is still there", nil
			}
		}
		return "", nil
	})
}

func (d deploymentController) Restore(ctx context.Context) error {
	found, err := d.asFound(ctx)
	if err != nil {
		return err
	}
	current, err := d.client.AppsV1().Deployments(found.Namespace).Get(ctx, found.Name, metav1.GetOptions{})
	if err != nil || d.component.Ledger || current.Spec.Template.String() != found.Spec.Template.String() {
		// Whatever happens, half the time is left to put the settings back.
		stopping, cancel := context.WithTimeout(ctx, d.setting.Profile.Timeouts.Teardown.Time()/2)
		defer cancel()
		if err = d.Stop(stopping, false); err == nil {
			err = d.AwaitStop(stopping)
		}
	}
	if err = errors.Join(err, undo.Restore(ctx, d.client, d.identity())); err != nil {
		return err
	}
	return d.AwaitStart(ctx)
}

// logs returns what the component's pods have said since a moment, by file name.
func (d deploymentController) logs(ctx context.Context, since time.Time) map[string][]byte {
	logs := map[string][]byte{}
	scope, err := d.pods(ctx)
	if err != nil {
		return logs
	}
	pods, err := d.client.CoreV1().Pods(scope.Namespace).List(ctx, metav1.ListOptions{LabelSelector: scope.Labels})
	if err != nil {
		return map[string][]byte{d.component.Name + ".log": []byte(err.Error())}
	}
	for _, pod := range pods.Items {
		container := install.MainContainer(&corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}).Name
		for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
			options := &corev1.PodLogOptions{Container: container, Previous: previous, SinceTime: new(metav1.NewTime(since.Add(-time.Minute)))}
			log, err := d.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			// A container that never restarted has no previous log.
			if err != nil && !apierrors.IsBadRequest(err) {
				logs[pod.Name+suffix] = []byte(err.Error())
			} else if err == nil {
				logs[pod.Name+suffix] = log
			}
		}
	}
	return logs
}
