package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/fakes/kueue"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func init() {
	register(2, &component.Component{
		Name: "kueue",
		Profile: profile.Component{
			Release:   profile.Release{Version: "v0.17.8", Image: "registry.k8s.io/kueue/kueue"},
			Namespace: "kueue-system", Deployment: "kueue-controller-manager",
			Install:  profile.Source{Module: "sigs.k8s.io/kueue", Kustomize: "config/default"},
			Releases: map[string]profile.Release{"previous": {Version: "v0.17.0"}},
		},
		Model: kueue.Model,
		Process: &component.Process{
			Package: "sigs.k8s.io/kueue/cmd/kueue", CertSecret: "kueue-webhook-server-cert", CertAuthority: "kueue-ca", Adapt: adaptKueue,
		},
		APIs:  []kube.Kind{kueue.ClusterQueue, kueue.Workload},
		Works: kueueWorks,
		Summaries: []component.Summary{
			{Kind: kueue.ClusterQueue, Settled: settledQueue},
			{Kind: kueue.LocalQueue, Settled: settledQueue},
			{Kind: kueue.Workload, Settled: settledWorkload},
		},
	})
}

func adaptKueue(_ context.Context, launch *component.Launch) error {
	const flag = "--config="
	i := slices.IndexFunc(launch.Args, func(arg string) bool { return strings.HasPrefix(arg, flag) })
	if i < 0 {
		return errors.New("its container has no " + flag)
	}
	var config map[string]any
	if err := yaml.Unmarshal([]byte(launch.Files[strings.TrimPrefix(launch.Args[i], flag)]), &config); err != nil {
		return err
	}
	namespace := launch.Profile.Components["kueue"].Namespace
	election := map[string]any{"leaderElect": false}
	if launch.InPod {
		election = map[string]any{"resourceNamespace": namespace}
	}
	data, err := yaml.Marshal(profile.Merge(config, map[string]any{
		"namespace":      namespace,
		"health":         map[string]any{"healthProbeBindAddress": "0"},
		"metrics":        map[string]any{"bindAddress": "0"},
		"webhook":        map[string]any{"host": "127.0.0.1", "port": launch.WebhookPort, "certDir": launch.CertDir},
		"leaderElection": election,
		"featureGates":   map[string]any{"VisibilityOnDemand": false},
	}))
	if err != nil {
		return err
	}
	path := filepath.Join(launch.Dir, "kueue.yaml")
	launch.Args[i] = flag + path
	return os.WriteFile(path, data, 0o600)
}

// kueueWorks creates a queue, which passes the webhooks, and waits for the controller to give it a status.
func kueueWorks(ctx context.Context, probe component.Probe) error {
	canary := kube.NewObject(kueue.ClusterQueue, "", component.CanaryName())
	canary.Object["spec"] = map[string]any{}
	return probe.TryStatus(ctx, canary, "conditions")
}

func settledQueue(queue *kube.Object) map[string]any {
	return map[string]any{
		"admitted": kube.Field[int64](queue, "status", "admittedWorkloads"),
		"pending":  kube.Field[int64](queue, "status", "pendingWorkloads"),
	}
}

func settledWorkload(workload *kube.Object) map[string]any {
	entry := map[string]any{"state": firstCondition(workload, "Pending", "Finished", "Admitted")}
	if owner := metav1.GetControllerOfNoCopy(workload); owner != nil {
		entry["name"] = owner.Kind + "/" + owner.Name
	}
	flavors := map[string]bool{}
	for _, assignment := range kube.Field[[]any](workload, "status", "admission", "podSetAssignments") {
		fields, _ := assignment.(map[string]any)
		for _, flavor := range kube.Field[map[string]any](&kube.Object{Object: fields}, "flavors") {
			flavors[fmt.Sprint(flavor)] = true
		}
	}
	if len(flavors) > 0 {
		entry["flavor"] = strings.Join(slices.Sorted(maps.Keys(flavors)), " ")
	}
	var evictions int64
	for _, eviction := range kube.Field[[]any](workload, "status", "schedulingStats", "evictions") {
		fields, _ := eviction.(map[string]any)
		evictions += kube.Field[int64](&kube.Object{Object: fields}, "count")
	}
	if evictions > 0 {
		entry["evictions"] = evictions
	}
	return entry
}
