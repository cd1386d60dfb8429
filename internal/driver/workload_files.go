package driver

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// writeEtc writes the files that resolve the pod's own name and those of others.
func (w *workload) writeEtc() error {
	names := w.hostname()
	if subdomain := w.pod.Spec.Subdomain; subdomain != "" {
		names = fmt.Sprintf("%s.%s.%s.svc.cluster.local %[1]s", names, subdomain, w.pod.Namespace)
	}
	hosts := fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", w.address, names)
	for _, alias := range w.pod.Spec.HostAliases {
		hosts = fmt.Appendf(hosts, "%s %s\n", alias.IP, strings.Join(alias.Hostnames, " "))
	}
	files := podFiles{root: w.dir}
	return errors.Join(
		files.writeFile("etc/hosts", hosts),
		files.writeFile("etc/hostname", []byte(w.hostname()+"\n")),
		files.writeFile("etc/resolv.conf", isolate.Resolver(w.pod.Namespace+".svc.cluster.local")),
		files.writeFile("etc/nsswitch.conf", []byte("hosts: files dns\n")),
	)
}

// writeVolumes fills a folder for each volume, and keeps it current until the context ends.
func (w *workload) writeVolumes(ctx context.Context) error {
	for _, volume := range w.pod.Spec.Volumes {
		files := podFiles{client: w.nodes.Client, pod: w.pod, root: w.volumeDir(volume.Name)}
		if err := files.mountVolume(ctx, corev1.VolumeMount{MountPath: "/"}, volume); err != nil {
			return fmt.Errorf("the volume %s: %w", volume.Name, err)
		}
	}
	return nil
}

func (w *workload) volume(name string) corev1.Volume {
	return lists.Find(w.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func (w *workload) volumeDir(name string) string {
	if empty := w.volume(name).EmptyDir; empty != nil && empty.Medium == corev1.StorageMediumMemory {
		return filepath.Join(w.memoryDir, name)
	}
	return filepath.Join(w.dir, "volumes", name)
}
