package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// purgeTime is the time reserved for purging a hosted cluster and its host. For each, the purge waits up to 10 minutes for stuck resources, and 10 more for
// those that AWS is already deleting. The purge is never interrupted, because that would leave resources that cost money.
const purgeTime = 2 * 20 * time.Minute

// purgeAtTeardown purges each AWS cluster of the scenario at teardown, including those that its steps have deleted.
func purgeAtTeardown(ctx context.Context, program string, scene *hook.Scene) error {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	seen := &awsClusters{}
	watcher, scope := kube.NewWatcher(life, scene.Client, seen), kube.Scope{Kind: capi.ClusterDeployment, Namespace: scene.Namespace}
	scene.AfterTeardown(func(ctx context.Context) error {
		defer stop()
		// Purge even if the sync fails, because the purge matters most when the management cluster can no longer be read.
		syncErr := watcher.Sync(ctx, scope)
		return errors.Join(syncErr, seen.purge(ctx, program, scene.ID))
	})
	return watcher.Sync(ctx, scope)
}

// purgeProgram returns the path of the purge program. Unless the profile names one, it builds the program from the enclosing checkout.
func purgeProgram(ctx context.Context, named string) (string, error) {
	if named != "" {
		return exec.LookPath(named)
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		module := filepath.Join(dir, "cmd", "aws-purge")
		if _, err := os.Stat(filepath.Join(module, "go.mod")); err != nil {
			continue
		}
		defer progress.Waitingf("building the AWS purge")()
		name := "awspurge"
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		program, err := cache.Path(name)
		if err == nil {
			_, err = cache.Output(exec.CommandContext(ctx, "go", "-C", module, "build", "-o", program, "."))
		}
		return program, err
	}
	return "", errors.New("outside a checkout, params.aws.purge must name the program built from cmd/aws-purge")
}

type awsCluster struct{ name, region string }

// awsClusters records the ClusterDeployments whose config has a region, in the order of their creation.
type awsClusters struct {
	mu       sync.Mutex
	clusters []awsCluster
	watchErr error
}

func (a *awsClusters) OnChange(change kube.Change) {
	a.mu.Lock()
	defer a.mu.Unlock()
	cluster := awsCluster{change.Object.GetName(), kube.Field[string](change.Object, "spec", "config", "region")}
	if cluster.region != "" && !slices.Contains(a.clusters, cluster) {
		a.clusters = append(a.clusters, cluster)
	}
}

func (*awsClusters) OnRelist() {}

func (a *awsClusters) OnWatchError(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.watchErr = fmt.Errorf("a cluster may not have been purged: %w", err)
}

// purge purges the recorded clusters, newest first, because a hosted cluster uses the network of an older cluster.
func (a *awsClusters) purge(ctx context.Context, program, id string) error {
	a.mu.Lock()
	clusters, problems := slices.Clone(a.clusters), []error{a.watchErr}
	a.mu.Unlock()
	for _, cluster := range slices.Backward(clusters) {
		// AWS has no namespaces, so a name without the ID could also match another user's cluster.
		if !strings.Contains(cluster.name, id) {
			problems = append(problems, fmt.Errorf("%s was not purged, because its name does not contain ${{ id }}", cluster.name))
			continue
		}
		done := progress.Waitingf("purging %s in %s", cluster.name, cluster.region)
		// The cluster has been deleted by now, so whatever the purge finds has leaked, and must fail the scenario.
		command := exec.CommandContext(ctx, program, "--cluster-name="+cluster.name, "--region="+cluster.region, "--confirm", "--expect-nothing")
		// Run the purge in its own process group, so that Ctrl-C does not interrupt it.
		process.Detach(command)
		out, err := command.CombinedOutput()
		output := strings.TrimSpace(string(out))
		done()
		if err != nil {
			problems = append(problems, fmt.Errorf("the purge of %s: %w\n%s", cluster.name, err, output))
		} else {
			progress.Say("%s", output)
		}
	}
	return errors.Join(problems...)
}
