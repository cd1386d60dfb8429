// Package mcad is the fake of the Multi-Cluster App Dispatcher, in single-cluster mode.
package mcad

import (
	"errors"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The API versions of MCAD v1.36.0 and later.
const (
	APIVersion      = "workload.codeflare.dev/v1beta1"
	QuotaAPIVersion = "quota.codeflare.dev/v1alpha1"
)

// The keys of the fake's settings. The back-off period is in seconds.
const (
	QuotaSetting      = "quota"
	PreemptionSetting = "preemption"
	BackoffSetting    = "backoff"
)

const (
	wrapperLabel  = "appwrapper.mcad.ibm.com"
	resourceLabel = "resourceName"
	treeLabel     = "tree"
	defaultLeaf   = "default"

	severalRoots = "a quota tree with more than one root"
)

// NewModel describes the fake of a release that serves these kinds.
func NewModel(wrapperKind, subtreeKind kube.Kind) *sim.Model {
	return &sim.Model{
		Name: "mcad", ComparedWith: "MCAD v1.40.0",
		Kinds: []sim.CustomKind{
			{Kind: wrapperKind, Type: reflect.TypeFor[appWrapper]()},
			{Kind: subtreeKind, Type: reflect.TypeFor[quotaSubtree](), InlineStatus: true},
		},
		RefusedUses: []string{severalRoots},
		Writes:      writes(wrapperKind, subtreeKind),
		Faults:      faults,
		Settings:    []string{QuotaSetting, PreemptionSetting, BackoffSetting},
		Start:       start,
	}
}

type controller struct {
	quota   bool
	backoff time.Duration
	policy  policy

	// loaded has the resource version of each subtree that is in the forest.
	loaded   map[types.UID]string
	forest   forest
	memories map[types.UID]*memory
}

// memory is the controller's in-memory state for one AppWrapper.
type memory struct {
	since time.Time
	// retryAt is the end of the back-off. pollAt is when the controller will notice the completion.
	retryAt, pollAt       time.Time
	backedOffSinceStartUp bool

	// These fields are used only by faults.
	admittedAt                        time.Time
	treesAtAdmission                  []string
	inherited, completedBeforeStartUp bool
}

func (c *controller) memoryOf(w *sim.World, aw *appWrapper) *memory {
	if c.memories[aw.UID] == nil {
		c.memories[aw.UID] = &memory{since: w.Now()}
	}
	return c.memories[aw.UID]
}

func start(w *sim.World, settings map[string]any) (sim.Fake, error) {
	seconds, _ := settings[BackoffSetting].(int64)
	c := &controller{
		quota: settings[QuotaSetting] == true,
		// Without a delay, a failing AppWrapper would be retried endlessly while no time passes.
		backoff:  time.Duration(max(seconds, 1)) * time.Second,
		policy:   policy{preemption: settings[PreemptionSetting] == true, hardParentBlocks: w.HasFault(hardParentBlocksReclaim)},
		loaded:   map[types.UID]string{},
		forest:   forest{},
		memories: map[types.UID]*memory{},
	}
	c.loadTrees(w)
	for _, aw := range sim.List[appWrapper](w) {
		m := c.memoryOf(w, aw)
		m.inherited, m.completedBeforeStartUp, m.treesAtAdmission = aw.Status.CanRun, aw.Status.State == completed, c.forest.names()
		if w.HasFault(evictOnRestart) && aw.Status.CanRun {
			requeue(w, aw)
		}
	}
	return c.pass, c.exitUnderFault(w)
}

func (c *controller) exitUnderFault(w *sim.World) error {
	for _, t := range c.forest {
		if w.HasFault(exitOnIncompleteTree) && !t.complete() {
			return errors.New("a quota tree has a node without a parent")
		}
	}
	for _, aw := range sim.List[appWrapper](w) {
		if !c.quota || !aw.Status.CanRun {
			continue
		}
		if w.HasFault(exitOnUnlabelled) && (len(c.forest) == 0 || len(c.forest.unlabelled(aw.Labels)) > 0) {
			return errors.New("the running AppWrapper " + aw.Name + " has no quota label")
		}
		for name, t := range c.forest {
			if w.HasFault(exitOnMissingLeaf) && t.pathOf(leafIn(name, aw.Labels)) == nil {
				return errors.New("the running AppWrapper " + aw.Name + " has no leaf in the tree " + name)
			}
		}
	}
	return nil
}

func (c *controller) pass(w *sim.World) {
	for _, aw := range sim.List[appWrapper](w) {
		c.advance(w, aw)
	}
	if !w.HasFault(staleTree) {
		c.loadTrees(w)
	}
	c.syncUsage(w)
	for _, aw := range sim.List[appWrapper](w) {
		c.evaluate(w, aw)
	}
}

func writes(wrapperKind, subtreeKind kube.Kind) []sim.Writes {
	return []sim.Writes{
		{
			Kind: wrapperKind, Status: []string{"state", "queuejobstate", "canrun", "systempriority", "controllerfirsttimestamp"},
			Conditions: map[string][]string{
				"Init":         nil,
				"Queueing":     {"AwaitingHeadOfLine"},
				"HeadOfLine":   {"FrontOfQueue."},
				backoff:        {"AppWrapperNotRunnable.", "quota limit exceeded"},
				"Dispatched":   {"AppWrapperRunnable"},
				holdCompletion: {"SomeItemsCompleted"},
				completed:      {"PodsCompleted"},
				failed:         {"ItemCreationFailure."},
				// MCAD sets this only under minAvailable, which the fake refuses.
				"PreemptCandidate": nil,
			},
			// MCAD sets this condition only sometimes.
			MissingConditions: []string{running},
			MissingFields:     []string{"status.conditions[].message"},
		},
		// MCAD never writes to a QuotaSubtree, so an empty status is correct.
		{Kind: subtreeKind, Status: []string{"children", "totalAllocation"}},
	}
}
