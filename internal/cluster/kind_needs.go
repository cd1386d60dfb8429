package cluster

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Machine describes the resources that are available to Docker. Sizes are in bytes.
type Machine struct {
	CPUs   int64
	Memory int64
	// FreeDisk is negative where Docker's disk cannot be seen from here, as in a virtual machine.
	FreeDisk int64
	// MissingImages lists the requested images that Docker does not have.
	MissingImages []string
}

// The kind* constants are what a cluster with its controllers needs. Each large pod of a scenario adds its requests, and diskOfPod for a PyTorch image.
const (
	kindMilliCPUs = 1000
	kindMemory    = 3 << 30
	kindDisk      = 6 << 30
	diskOfPod     = 4 << 30
)

// checkMachine returns an error that lists every resource and image that Docker lacks. It runs before anything is created.
func (k Kind) checkMachine() error {
	machine, err := k.Engine.Inspect(k.Profile.Kind.LoadImages)
	if err != nil {
		return needsDocker(err)
	}
	milliCPUs, memory, disk := int64(kindMilliCPUs), int64(kindMemory), int64(kindDisk)
	for _, pod := range k.LargestRoom {
		milliCPUs += pod[corev1.ResourceCPU]
		memory += pod[corev1.ResourceMemory]
		disk += diskOfPod
	}
	gibibytes := func(bytes int64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30)) }
	var short []string
	// kubeadm, which kind uses, asks for two CPUs.
	if cpus := max(2, (milliCPUs+999)/1000); machine.CPUs < cpus {
		short = append(short, fmt.Sprintf("the selected scenarios need %d CPUs, and Docker has %d", cpus, machine.CPUs))
	}
	if machine.Memory < memory {
		short = append(short, fmt.Sprintf("Docker has %s of memory, and the selected scenarios need %s", gibibytes(machine.Memory), gibibytes(memory)))
	}
	if machine.FreeDisk >= 0 && machine.FreeDisk < disk {
		short = append(short, fmt.Sprintf("Docker has %s of disk free, and the selected scenarios need %s", gibibytes(machine.FreeDisk), gibibytes(disk)))
	}
	for _, image := range machine.MissingImages {
		short = append(short, "Docker lacks the image "+image+", which kind.loadImages names")
	}
	if len(short) > 0 {
		return errors.New("no KinD cluster was created:\n  " + strings.Join(short, "\n  "))
	}
	return nil
}

func needsDocker(err error) error {
	return fmt.Errorf("--kind needs a running Docker engine, which the simulation and the local cluster do not: %w", err)
}

// settings returns the KinD settings. It clears the default node image if the user's kind configuration names an image, because the default would win.
// It also returns the version of Kubernetes in the image's tag, or "".
func (k Kind) settings() (settings profile.Kind, kubernetes string, _ error) {
	settings = k.Profile.Kind
	image := settings.NodeImage
	if settings.Config != "" && image == profile.Default().Kind.NodeImage {
		data, err := os.ReadFile(settings.Config)
		if err != nil {
			return settings, "", fmt.Errorf("kind.config: %w", err)
		}
		var config v1alpha4.Cluster
		if err := yaml.Unmarshal(data, &config); err != nil {
			return settings, "", fmt.Errorf("%s: %w", settings.Config, err)
		}
		if i := slices.IndexFunc(config.Nodes, func(node v1alpha4.Node) bool { return node.Image != "" }); i >= 0 {
			settings.NodeImage, image = "", config.Nodes[i].Image
		}
	}
	return settings, strings.TrimPrefix(versionTag.FindString(image), ":"), nil
}

var versionTag = regexp.MustCompile(`:v\d+\.\d+\.\d+`)
