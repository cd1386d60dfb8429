// Package run is the core of both front ends, the seatrial command and go test. From Options it loads the components
// and the profile (Setup), selects the scenarios (Plan), and runs them in one of its modes (Execute).
package run

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Options describe a run. Only Secrets is required. By default, all built-in scenarios run in simulation.
type Options struct {
	// Root is the folder against which relative paths are resolved.
	Root string
	// Scenarios are folders of scenarios and components. They replace the built-in scenarios, those of Suite, and Features.
	Scenarios []string
	// Suite has the scenarios and components that a user's Go module adds to the built-in ones.
	Suite []scenario.Root
	// Features are scenarios that are written in Go. They are checked, selected and reported like the loaded ones.
	Features []*scenario.Scenario
	// Validators are checks written in Go, which a validate step can refer to by name.
	Validators map[string]hook.Validator
	// CRDs, if not nil, has manifests to install first on each control plane that the run creates.
	CRDs fs.FS

	// SuiteProfile is the profile file of a user's Go module. It is applied first. Its path is relative to the working directory.
	SuiteProfile string
	// Profiles are profile files. A later one overrides an earlier one.
	Profiles []string
	// Sets are single values of the profile, as KEY=VALUE. They override all files.
	Sets []string
	// Nodes are real nodes for the simulated ones to copy. The profile's nodes are added to them.
	Nodes []profile.NodeGroup

	// Selection chooses among the scenarios.
	Selection Selection
	// Shard, if not zero, keeps only one part of the selection.
	Shard report.Shard

	// Simulate selects the simulation. That is the default target, so setting this only forbids the other targets.
	Simulate bool
	// Real names the components that run as real processes on a local cluster: all, NAME, NAME@VERSION or NAME=PATH.
	Real []string
	// RunPods makes all components real, and makes pods run their programs. The process must have been started by isolate.Enclose.
	RunPods bool
	// Race builds the real controllers with the race detector.
	Race bool
	// Cover measures the coverage of the controllers that are built from a folder, and of those that Real names.
	Cover bool
	// Clock chooses the local cluster's clock. By default it is virtual wherever that is possible.
	Clock cluster.ClockChoice
	// Kind runs on a new KinD cluster.
	Kind bool
	// Kubeconfig is the file that names an existing cluster to run on.
	Kubeconfig string
	// Context is the kubeconfig context of an existing cluster to run on.
	Context string
	// AllowDisruptive lets scenarios restart components and change nodes on an existing cluster.
	AllowDisruptive bool
	// Parallel is how many scenarios run at once on a cluster. If it is 0, the cluster's default is used.
	Parallel int
	// Clusters limits how many local clusters run in parallel. If it is 0, the limit depends on the cores and memory.
	Clusters int

	// Faults names the faults to inject into the fakes, as COMPONENT/NAME.
	Faults []string
	// FaultMatrix runs each scenario under each fault that it claims to catch.
	FaultMatrix bool
	// Crash names a component, or one controller as NAME/DEPLOYMENT. Each scenario is rerun once for each API write of the component, which is crashed just after that write.
	Crash string
	// CrashAt, if not zero, is the only crash point that Crash tries.
	CrashAt crash.Point
	// Stale is like Crash, but each scenario is rerun for each event that the component watches. That event and the next ones of its resource are held back.
	Stale string
	// StaleAt, if not zero, is the only point that Stale tries.
	StaleAt stale.Point
	// Points, if not empty, is a regular expression. Crash and Stale try only the points that match it.
	Points string
	// Explore names a component for the explorer, which then runs in place of the scenarios.
	Explore string
	// Budget is the time after which Crash, Stale and Explore start no new test. If it is 0, Explore has 5 minutes, and the others have no limit.
	Budget time.Duration
	// Seed decides the order in which fakes act, and the random choices of Crash, Stale and Explore.
	Seed uint64

	// List lists the scenarios instead of running them.
	List bool
	// Lint checks the files instead of running the scenarios.
	Lint bool
	// Sweep removes what dead runs left on the cluster, instead of running the scenarios.
	Sweep bool
	// DryRun makes Sweep list what it would do, and change nothing.
	DryRun bool
	// Watch keeps the clusters, and runs a scenario again when one of its files is saved.
	Watch bool

	// FailFast stops starting new scenarios after the first failure.
	FailFast bool
	// Update rewrites the golden files, and does not compare them.
	Update bool
	// Keep leaves the objects of a failed scenario on the cluster.
	Keep bool
	// Pause pauses a failed scenario before its teardown, until the context ends or a line is read from Keyboard.
	Pause bool
	// Keyboard is the user's terminal, or nil if there is none.
	Keyboard io.Reader

	// Artifacts is the folder for reports and evidence.
	Artifacts string
	// Secrets are redacted from everything that the run prints or writes. The run adds any secrets that it finds.
	Secrets *redact.Secrets
	// Advice holds the front end's commands and flag names, for messages that tell the user what to do next.
	Advice Advice
}

// Path makes one of the options' paths absolute.
func (o Options) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		// A shell does not expand a tilde after "=".
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(o.Root, path)
}

// AddBaseProfile puts a profile file first in Profiles, so that the others override it. It does nothing if the file is already listed.
func (o *Options) AddBaseProfile(file string) {
	if !slices.Contains(o.Profiles, file) {
		progress.Say("using the profile %s", file)
		o.Profiles = slices.Concat([]string{file}, o.Profiles)
	}
}

// NamesCluster reports whether the options name an existing cluster.
func (o Options) NamesCluster() bool { return o.Kubeconfig != "" || o.Context != "" }

// userRoots returns the folders of the user's scenarios.
func (o Options) userRoots() []scenario.Root {
	if len(o.Scenarios) == 0 {
		return o.Suite
	}
	return lists.Map(o.Scenarios, func(dir string) scenario.Root { return scenario.Root{Dir: o.Path(dir), Shown: dir} })
}
