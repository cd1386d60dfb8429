package capi

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const managedByAnnotation = "cluster.x-k8s.io/managed-by"

// chart is a cluster template that the fake can render.
type chart struct {
	name   string
	cloud  *cloud
	hosted bool
	// required are the keys that spec.config must have for the chart to install.
	required []string
}

var charts = []*chart{
	{name: "aws-standalone-cp", cloud: aws, required: []string{"region"}},
	{name: "aws-hosted-cp", cloud: aws, hosted: true, required: []string{"region", "vpcID", "subnets", "securityGroupIDs", "managementClusterName"}},
	{name: "azure-standalone-cp", cloud: azure, required: []string{"location"}},
}

// chartNamed returns the chart of that name, or nil. The name may end in a version.
func chartNamed(name string) *chart {
	for _, c := range charts {
		if name == c.name || strings.HasPrefix(name, c.name+"-") {
			return c
		}
	}
	return nil
}

func (c *chart) accepts(config map[string]any) bool {
	for _, key := range c.required {
		if list, isList := config[key].([]any); config[key] == nil || config[key] == "" || isList && len(list) == 0 {
			return false
		}
	}
	return true
}

// machineCounts returns the configured numbers of machines, or the charts' defaults. It reports false for a number that the fake does not model.
func machineCounts(config map[string]any) (controlPlane, workers int32, ok bool) {
	const maxMachines = 20
	count := func(key string, fallback int32) int32 {
		if config[key] == nil {
			return fallback
		}
		if number, _ := config[key].(int64); number > 0 && number <= maxMachines {
			return int32(number)
		}
		return 0
	}
	controlPlane, workers = count("controlPlaneNumber", 3), count("workersNumber", 2)
	return controlPlane, workers, controlPlane > 0 && workers > 0
}

// render creates the objects of a ClusterDeployment in a namespace. It creates the Cluster last, so if the Cluster exists, so do the others.
func (m *manager) render(w *sim.World, c *chart, deployment *clusterDeployment, namespace string) {
	name, config := deployment.Name, deployment.Spec.Config
	controlPlanes, workers, _ := machineCounts(config)
	planeKind := standaloneControlPlane
	infrastructure := newClusterObject(c.cloud.kind, namespace, name, name)
	infrastructure.Object["spec"] = c.cloud.spec(config)
	infrastructure.SetFinalizers([]string{finalizer})
	if c.hosted {
		planeKind = hostedControlPlane
		infrastructure.SetAnnotations(map[string]string{managedByAnnotation: "k0smotron"})
	}
	plane := newClusterObject(planeKind, namespace, name+"-cp", name)
	plane.Object["spec"] = map[string]any{"replicas": int64(controlPlanes)}
	_, _ = w.CreateObject(infrastructure)
	_, _ = w.CreateObject(plane)

	template := newClusterObject(c.cloud.templateKind(), namespace, name+"-md", name)
	template.Object["spec"] = map[string]any{"template": map[string]any{"spec": c.cloud.instance(config)}}
	_, _ = w.CreateObject(template)

	pool := &machineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-md", Labels: map[string]string{clusterLabel: name}}}
	pool.Spec.ClusterName, pool.Spec.Replicas = name, workers
	pool.Spec.Selector.MatchLabels = map[string]string{clusterLabel: name, deploymentLabel: pool.Name}
	pool.Spec.Template.Metadata.Labels = pool.Spec.Selector.MatchLabels
	pool.Spec.Template.Spec = m.machineSpec(name, c.cloud.templateKind(), pool.Name)
	_, _ = sim.Create(w, pool)

	capiCluster := &cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Finalizers: []string{finalizer}}}
	capiCluster.Spec.InfrastructureRef = referTo(m.version, c.cloud.kind, name)
	capiCluster.Spec.ControlPlaneRef = referTo(m.version, planeKind, plane.GetName())
	_, _ = sim.Create(w, capiCluster)
}

func newClusterObject(kind kube.Kind, namespace, name, clusterName string) *kube.Object {
	object := kube.NewObject(kind, namespace, name)
	object.SetLabels(map[string]string{clusterLabel: clusterName})
	return object
}

// machineSpec returns a Machine's spec. The bootstrap Secret that it names is never created.
func (m *manager) machineSpec(clusterName string, kind kube.Kind, name string) machineSpec {
	spec := machineSpec{ClusterName: clusterName, InfrastructureRef: referTo(m.version, kind, name)}
	spec.Bootstrap.DataSecretName = name
	return spec
}
