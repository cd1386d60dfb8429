package engine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Variables returns the variables that come from the profile.
func Variables(p profile.Profile, runsContainers bool) expr.Vars {
	cluster := placementOf(p)
	cluster["runsContainers"], cluster["podSecurity"] = runsContainers, p.Namespaces.Labels[enforceLabel]
	// These are initial values. evaluateVars sets free later, and replaces securityContext if the cluster assigns user IDs to pods.
	cluster["free"], cluster["securityContext"] = nil, describeSecurityContext(p, false)
	return expr.Vars{"images": p.ImageVars(), "params": p.Params, "index": int64(0), "cluster": cluster}
}

// enforceLabel names the Pod Security standard that the pods of a namespace must meet.
const enforceLabel = "pod-security.kubernetes.io/enforce"

func describeSecurityContext(p profile.Profile, clusterAssignsUsers bool) map[string]any {
	container, _ := kube.Untyped(kube.Pod, &corev1.Container{SecurityContext: p.SecurityContext(clusterAssignsUsers)})
	return kube.Field[map[string]any](container, "securityContext")
}

// initialVars returns the variables that are known without a sandbox. The expressions in the variable `case` are not evaluated yet.
func (c config) initialVars(runsContainers bool) expr.Vars {
	vars := Variables(c.options.Profile, runsContainers).WithNamespace(c.namespace)
	vars["id"] = c.id
	vars["case"] = map[string]any(c.Case)
	vars[expr.FilesVar] = c.Files[c.Pos.File]
	return vars
}

// evaluateVars adds the variables that depend on the cluster, and evaluates the scenario's case and values.
// It returns a hook.Skip if the cluster lacks what the scenario requires.
func evaluateVars(ctx context.Context, c config, sandbox Sandbox, vars expr.Vars) error {
	if c.Uses("nodes") || c.Reads("cluster", "free") {
		nodes, err := sandbox.Nodes(ctx)
		if err != nil {
			return err
		}
		vars["nodes"] = describeNodes(capacity.Usable(nodes, c.options.Profile.NodeSelector, c.options.Profile.Tolerations))
		vars["cluster"].(map[string]any)["free"] = describeAmounts(capacity.TotalFree(nodes))
	}
	assignsUsers, err := sandbox.Client().AssignsUsers()
	if err != nil {
		return err
	}
	vars["cluster"].(map[string]any)["securityContext"] = describeSecurityContext(c.options.Profile, assignsUsers)
	row, err := renderMap(c.Case, vars)
	if err != nil {
		return fmt.Errorf("the case: %w", err)
	}
	values := map[string]any{}
	vars["case"] = row
	vars["values"] = values
	// Check the conditions that read no values first, because a value may fail to evaluate if those conditions are not met.
	if err := checkConditions(c.Requires, vars, false); err != nil {
		return err
	}
	for _, value := range c.Values {
		rendered, err := expr.Render(value.Template, vars)
		if err != nil {
			return value.Errorf("%w", err)
		}
		values[value.Name] = rendered
	}
	return checkConditions(c.Requires, vars, true)
}

// checkConditions returns a hook.Skip for an unmet condition. readValues selects the conditions that read `values`, or those that do not.
func checkConditions(conditions []scenario.Condition, vars expr.Vars, readValues bool) error {
	for _, condition := range conditions {
		if condition.Check.Uses("values") != readValues {
			continue
		}
		met, err := condition.Check.Bool(vars)
		if err != nil {
			return condition.Errorf("%w", err)
		}
		if met {
			continue
		}
		missing, err := expr.RenderText(condition.Missing, vars)
		if err != nil {
			return condition.Errorf("%w", err)
		}
		return hook.Skip("needs " + missing)
	}
	return nil
}

func describeAmounts(all capacity.Amounts) map[string]any {
	described := map[string]any{}
	for name, amount := range all {
		described[string(name)] = max(amount, 0)
	}
	return described
}

func describeNodes(nodes []capacity.Node) []any {
	described := make([]any, len(nodes))
	for i, node := range nodes {
		described[i] = map[string]any{
			"name": node.Name, "labels": node.Labels, "free": describeAmounts(node.Free), "allocatable": describeAmounts(capacity.Of(node.Status.Allocatable)),
		}
	}
	return described
}

func renderMap(template map[string]any, vars expr.Vars) (map[string]any, error) {
	rendered, err := expr.Render(template, vars)
	if err != nil {
		return nil, err
	}
	return rendered.(map[string]any), nil
}
