package cluster

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"time"

	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cmd"
	load "sigs.k8s.io/kind/pkg/cmd/kind/load/docker-image"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Docker implements Engine with kind's Go library.
type Docker struct{}

func (Docker) provider() *cluster.Provider {
	return cluster.NewProvider(cluster.ProviderWithDocker(), cluster.ProviderWithLogger(cmd.NewLogger()))
}

// List returns the names of the KinD clusters.
func (d Docker) List() ([]string, error) { return d.provider().List() }

// Inspect returns Docker's resources and the images that it lacks. Like kind, it runs the docker command.
func (Docker) Inspect(images []string) (Machine, error) {
	out, err := cache.Output(exec.Command("docker", "info", "--format={{json .}}"))
	if err != nil {
		return Machine{}, err
	}
	machine, err := parseDockerInfo(out)
	if err != nil {
		return Machine{}, err
	}
	for _, image := range images {
		if exec.Command("docker", "image", "inspect", "--", image).Run() != nil {
			machine.MissingImages = append(machine.MissingImages, image)
		}
	}
	return machine, nil
}

func parseDockerInfo(out []byte) (Machine, error) {
	var info struct {
		NCPU, MemTotal int64
		DockerRootDir  string
		ServerErrors   []string
		// Only Podman has this field.
		Host *struct{}
	}
	switch err := json.Unmarshal(out, &info); {
	case err != nil:
		return Machine{}, err
	case info.Host != nil:
		return Machine{}, errors.New("the docker command is Podman; create a cluster with kind's own command, install the components and use --kubeconfig")
	case len(info.ServerErrors) > 0:
		return Machine{}, errors.New(strings.Join(info.ServerErrors, "; "))
	}
	return Machine{CPUs: info.NCPU, Memory: info.MemTotal, FreeDisk: process.FreeDisk(info.DockerRootDir)}, nil
}

// Create creates a cluster, and writes its kubeconfig only to the given file.
func (d Docker) Create(name, kubeconfig string, settings profile.Kind, timeout time.Duration) error {
	options := []cluster.CreateOption{
		cluster.CreateWithKubeconfigPath(kubeconfig), cluster.CreateWithNodeImage(settings.NodeImage), cluster.CreateWithWaitForReady(timeout),
	}
	if settings.Config != "" {
		options = append(options, cluster.CreateWithConfigFile(settings.Config))
	}
	return d.provider().Create(name, options...)
}

// Load copies local images into the cluster's nodes.
func (Docker) Load(name string, images []string) error {
	command := load.NewCommand(cmd.NewLogger(), cmd.StandardIOStreams())
	command.SetArgs(append([]string{"--name", name, "--"}, images...))
	command.SilenceUsage, command.SilenceErrors = true, true
	return command.Execute()
}

// Delete removes the cluster.
func (d Docker) Delete(name, kubeconfig string) error { return d.provider().Delete(name, kubeconfig) }
