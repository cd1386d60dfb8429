package check

import (
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// podSet is some pods that are alike.
type podSet struct {
	count    int64
	requests capacity.Amounts
	// hosts, if there are any, are the only nodes that they may run on.
	hosts []string
}

// probe is some work of one row. It is submitted as a Job for each pod set, or as one Workload without pods.
type probe struct {
	row      *row
	sets     []podSet
	priority int32
	// objects are what was submitted.
	objects []*kube.Object
}

func (p *probe) total() capacity.Amounts {
	total := capacity.Amounts{}
	for _, set := range p.sets {
		total.Add(set.requests, set.count)
	}
	return total
}

// probeOf asks for some amounts in pods that the namespace allows and that, under a topology, pack well on the nodes.
func (r *row) probeOf(amounts capacity.Amounts) *probe {
	const podsOfNode = 8
	amounts = withoutZeros(amounts)
	largest := sum(r.rules.most)
	for _, node := range r.nodes {
		for name := range amounts {
			if r.hasTopology() && node.Free[name] > 0 {
				lower(largest, name, node.Free[name]/podsOfNode)
			}
		}
	}
	return &probe{row: r, sets: r.completed(divide(amounts, largest))}
}

// divide spreads amounts evenly over as few pods as their largest size allows. The pods differ by at most one unit of each resource.
func divide(amounts, largest capacity.Amounts) (sets []podSet) {
	pods := int64(1)
	for name, amount := range amounts {
		if limit, isLimited := largest[name]; isLimited {
			pods = max(pods, divideUp(amount/unitOf(name), max(limit/unitOf(name), 1)))
		}
	}
	// For each resource, the pods before its border get one unit more.
	borders := []int64{0, pods}
	for name, amount := range amounts {
		borders = append(borders, amount/unitOf(name)%pods)
	}
	borders = slices.Compact(slices.Sorted(slices.Values(borders)))
	for i, from := range borders[:len(borders)-1] {
		set := podSet{count: borders[i+1] - from, requests: capacity.Amounts{}}
		for name, amount := range amounts {
			units := amount / unitOf(name)
			set.requests[name] = units / pods * unitOf(name)
			if from < units%pods {
				set.requests[name] += unitOf(name)
			}
		}
		set.requests = withoutZeros(set.requests)
		sets = append(sets, set)
	}
	return sets
}

// completed has each pod name the resources that its namespace would otherwise fill in or miss, with the least that it may.
func (r *row) completed(sets []podSet) []podSet {
	for _, set := range sets {
		for name := range r.rules.named {
			set.requests[name] = max(set.requests[name], r.rules.least[name])
		}
	}
	return sets
}

func (p *probe) template(set podSet) corev1.PodTemplateSpec {
	template := *p.row.template.DeepCopy()
	list := corev1.ResourceList{}
	for name, amount := range set.requests {
		list[name] = capacity.Quantity(name, amount)
	}
	template.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: list, Limits: list}
	if len(set.hosts) > 0 {
		template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: set.hosts},
			}}},
		}}}
	}
	return template
}

// jobs are named NAME-1 and so on.
func (p *probe) jobs(name string) (jobs []*batchv1.Job) {
	for i, set := range p.sets {
		count := int32(min(set.count, math.MaxInt32))
		jobs = append(jobs, &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: p.row.local.namespace, Name: fmt.Sprintf("%s-%d", name, i+1), Labels: map[string]string{kueueGroup + "/queue-name": p.row.local.name},
			},
			Spec: batchv1.JobSpec{Suspend: new(true), Parallelism: &count, Completions: &count, Template: p.template(set)},
		})
	}
	return jobs
}

// workload takes quota as the Jobs would, in far less time.
func (p *probe) workload(name string) (*kube.Object, error) {
	var sets []any
	for i, set := range p.sets {
		template := p.template(set)
		makeDistinct(&template, name)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
		if err != nil {
			return nil, err
		}
		entry := map[string]any{"name": fmt.Sprint("set-", i), "count": min(set.count, math.MaxInt32), "template": fields}
		if p.row.hasTopology() {
			entry["topologyRequest"] = map[string]any{"unconstrained": true}
		}
		sets = append(sets, entry)
	}
	workload := kube.NewObject(workloadKind, p.row.local.namespace, name)
	workload.Object["spec"] = map[string]any{"queueName": p.row.local.name, "priority": int64(p.priority), "podSets": sets}
	return workload, nil
}

// makeDistinct gives a pod a toleration that means nothing. Kueue does not try, and gives no reason for, work that is just like some that did not fit.
func makeDistinct(template *corev1.PodTemplateSpec, name string) {
	template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{Key: "seatrial.test/probe", Value: name})
}
