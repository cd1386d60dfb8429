// Package checker measures what a Volcano configuration gives each team, by submitting jobs to a real Volcano.
//
// A row is a Queue without children. Each resource is measured on its own.
package checker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/volcanoconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Volcano implements check.Scheduler.
type Volcano struct{ check.Described }

// New takes Volcano's component.
func New(c *component.Component) Volcano {
	return Volcano{check.Described{Component: c, IsConfigEntry: volcanoconfig.IsEntry}}
}

// measurement is the state of one check.
type measurement struct {
	*check.Configuration
	rules volcano.Rules
	// sources has the document of each queue.
	sources map[*volcano.Queue]*check.Document
	rows    []*row
	// resources are those that are measured.
	resources     []corev1.ResourceName
	inventedNodes bool
	// onAllNodes also counts the nodes on which no probe can run.
	onAllNodes capacity.Amounts
	// configMap is the one that the scheduler mounts.
	configMap *kube.Object
	// unknownPlugins are those that Volcano has skipped.
	unknownPlugins []string

	prober *probe.Prober
	// wishes counts the pods that wantEverything has made.
	wishes int
	// loan is the latest one.
	loan             *loan
	isSafetyMeasured bool
	verdicts         []report.WorkloadVerdict
	// kept are the scenarios that --write saves.
	kept []keptProbe
}

func (v Volcano) read(input check.Input, settings profile.Profile) *measurement {
	m := &measurement{Configuration: v.Read(input, settings), sources: map[*volcano.Queue]*check.Document{}, inventedNodes: !input.HasNodes()}
	for _, d := range m.Documents {
		if v.IsQueue(d.Kind) && d.Name != volcano.Root {
			var spec volcano.Spec
			d.DecodeSpec(&spec)
			q := volcano.NewQueue(d.Name, spec)
			m.rules.Queues, m.sources[q] = append(m.rules.Queues, q), d
		}
	}
	slices.SortFunc(m.rules.Queues, func(a, b *volcano.Queue) int { return cmp.Compare(a.Name, b.Name) })
	volcano.Link(m.rules.Queues)
	for _, q := range m.rules.Queues {
		if len(q.Children) == 0 {
			r := newRow(q, m.sources[q])
			if m.rows = append(m.rows, r); r.isClosed {
				// Applying a document removes its status, which the other side of a comparison needs too.
				r.source.Node = r.source.Clone()
			}
		}
	}
	if m.Config == nil && settings.Components[v.Name].Settings["config"] == nil {
		m.Notef("The files have no %s, so Volcano runs with the configuration that it is shipped with. Name your scheduler's ConfigMap too.", volcanoconfig.FileName)
	}
	return m
}

// queueNamed returns the document of one of Volcano's Queues, or nil. Other projects have a kind of that name too.
func (m *measurement) queueNamed(name string) *check.Document {
	return lists.Find(m.Documents, func(d *check.Document) bool { return m.IsQueue(d.Kind) && d.Name == name })
}

// Measure implements check.Scheduler.
func (v Volcano) Measure(ctx context.Context, input check.Input, settings profile.Profile, start check.Starter) (*check.Result, error) {
	m := v.read(input, settings)
	result := m.result(report.Report{Started: time.Now()})
	if m.inventedNodes {
		nodes := m.inventNodes()
		m.NoteInventedNodes(nodes)
		m.Profile.Simulation.Nodes = check.WithHostnames(nodes)
	}
	var applied []*kube.Object
	var err error
	isComplete := false
	if len(m.Problems) == 0 {
		applied, err = m.Open(ctx, start, m.verifyConfig, func(ctx context.Context, session *engine.Session, info report.Cluster) error {
			result.Report.Clusters = []report.Cluster{info}
			err := m.measure(ctx, session, info)
			isComplete = err == nil
			return err
		})
	}
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	m.reportUnknownPlugins(m.Failf)
	m.AddLive(input.Live, v.Title(), result.Release)
	m.fillReport(&result.Report, isComplete)
	result.Write = func(dir string) error { return m.write(dir, applied) }
	return result, err
}

// Unmeasured implements check.Scheduler.
func (v Volcano) Unmeasured(documents []*yamlfile.Node, settings profile.Profile) *check.Result {
	return v.read(check.Input{Documents: documents}, settings).result(report.Report{Queues: &report.Queues{}})
}

func (m *measurement) result(r report.Report) *check.Result {
	return &check.Result{Report: r, Profile: m.Profile, Release: check.ReleaseOf(m.Profile, m.Name), Dialect: dialect{m.Configuration}}
}

// Stage implements check.Scheduler.
func (v Volcano) Stage(input check.Input, settings profile.Profile) (*check.Staged, error) {
	if !input.HasNodes() {
		return nil, errors.New("the shares of Volcano's queues are parts of what the nodes have, so a replay needs yours; give them with --nodes, --config or --kubeconfig")
	}
	m := v.read(input, settings)
	for _, r := range lists.Filter(m.rows, func(r *row) bool { return r.isClosed }) {
		m.Warnf(check.FindingID("held", r.Name), r.source.At("status.state"), "the %s is closed, and is played as if it were open", r.source)
	}
	staged, err := m.Stage(input.Live, func(ctx context.Context, session *engine.Session) error {
		err := m.verifyConfig(ctx, session)
		m.reportUnknownPlugins(m.Warnf)
		return err
	})
	if err == nil && m.queueNamed(volcano.Default) == nil {
		staged.Objects = append(staged.Objects, kube.NewObject(volcano.QueueKind, "", volcano.Default))
	}
	return staged, err
}

// measure measures the table and the team's jobs. It looks for the causes of failed reclaims last, because that changes the configuration.
func (m *measurement) measure(ctx context.Context, session *engine.Session, info report.Cluster) error {
	if err := m.startProber(ctx, session, info); err != nil {
		return err
	}
	m.chooseResources()
	if err := m.measureRuns(ctx); err != nil {
		return err
	}
	for _, name := range m.resources {
		if err := m.measureResource(ctx, name); err != nil {
			return err
		}
	}
	m.checkSettings()
	if err := m.tryWorkloads(ctx); err != nil {
		return err
	}
	return m.explainReclaims(ctx)
}

func (m *measurement) startProber(ctx context.Context, session *engine.Session, info report.Cluster) error {
	nodes, err := cluster.ReadNodes(ctx, session.Client())
	if err != nil {
		return err
	}
	// A Queue says nothing about tolerations, and its quota counts on all nodes. So the probes tolerate all but the taints of Kubernetes itself.
	tolerations := slices.Clone(m.Profile.Tolerations)
	m.rules.Total, m.onAllNodes = capacity.Amounts{}, capacity.Amounts{}
	for _, node := range nodes {
		m.onAllNodes.Add(capacity.Of(node.Status.Allocatable), 1)
		if capacity.Ready(node.Node) && !node.Spec.Unschedulable {
			m.rules.Total.Add(capacity.Of(node.Status.Allocatable), 1)
		}
		for _, taint := range node.Spec.Taints {
			if !isKubernetesTaint(taint.Key) && !node.Status.Allocatable.Cpu().IsZero() && !capacity.Tolerates(tolerations, []corev1.Taint{taint}) {
				tolerations = append(tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
				m.Notef("The probes tolerate the taint %s. A team's own pods get those nodes only if they do too.", taint.Key)
			}
		}
	}
	// A job is enqueued in one cycle, evicts in the next, and is placed in a third. On the wall clock a busy machine can add to each.
	cycles := time.Duration(4)
	if !info.VirtualClock {
		cycles = 10
	}
	m.prober = &probe.Prober{
		Session: session, Scheduler: m.Component, Profile: m.Profile, Quiet: cycles * m.Scheduler.CycleTime(), Tolerations: tolerations,
		Nodes: lists.Filter(capacity.Usable(nodes, m.Profile.NodeSelector, tolerations), func(node capacity.Node) bool { return node.Free[corev1.ResourceCPU] > 0 }),
		// Without a policy, a probe loses only the pods that Volcano evicts. Its others would free room that nobody has reclaimed.
		Adapt: func(job *kube.Object) { delete(kube.Field[map[string]any](job, "spec"), "policies") },
	}
	return m.prober.Start(ctx)
}

// isKubernetesTaint reports whether Kubernetes sets a taint, for a node's state or for the control plane. Admins name other roles themselves.
func isKubernetesTaint(key string) bool {
	if role, isRole := strings.CutPrefix(key, "node-role.kubernetes.io/"); isRole {
		return slices.Contains([]string{"control-plane", "controlplane", "master", "etcd"}, role)
	}
	return strings.Contains(key, "kubernetes.io/")
}

// onNodes returns what the nodes on which the probes can run have together.
func (m *measurement) onNodes() capacity.Amounts {
	return capacity.Sum(lists.Map(m.prober.Nodes, func(node capacity.Node) capacity.Amounts { return node.Free })...)
}

// named returns the resources that any queue has a quota for.
func (m *measurement) named() capacity.Amounts {
	named := capacity.Amounts{}
	for _, q := range m.rules.Queues {
		named = capacity.Sum(named, q.Capability, q.Deserved, q.Guarantee)
	}
	return named
}

// isShared reports whether a resource is a part of a GPU. The plugin deviceshare places those by what Volcano's device plugin has written on the nodes.
func isShared(name corev1.ResourceName) bool { return strings.HasPrefix(string(name), "volcano.sh/") }

// chooseResources selects those that the quotas name. If the queues share by weight or name none, it adds CPU, memory and all devices.
func (m *measurement) chooseResources() {
	named := m.named()
	all := len(named) == 0 || m.rules.Config.QuotaPlugin().Is(volcano.Proportion)
	m.resources = capacity.Names(capacity.Only(capacity.WithoutZeros(m.onNodes()), func(name corev1.ResourceName) bool {
		_, isNamed := named[name]
		return capacity.IsRequestable(name) && !isShared(name) && (isNamed || all && (capacity.IsBasic(name) || !capacity.IsBytes(name)))
	}))
	if len(m.resources) == 0 {
		m.resources = capacity.Basics
	}
}
