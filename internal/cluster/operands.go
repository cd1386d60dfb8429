package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// isOperand reports whether the manifests lack the Deployment of the controller with this index, so that an operator must create it.
// It is false for a nil installation, because the manifests are then not known.
func (m *installation) isOperand(index int) bool {
	if m == nil {
		return false
	}
	_, err := install.DeploymentIn(m.current, m.component.Controllers[index])
	return err != nil
}

// operands returns the controllers for which isOperand is true.
func (m *installation) operands() (operands []component.Controller) {
	for index, controller := range m.component.Controllers {
		if m.isOperand(index) {
			operands = append(operands, controller)
		}
	}
	return operands
}

// waitForOperands waits for the Deployments that the operator creates as it starts.
// One that does not appear soon is not an error, because the operator may create it only for an object of a scenario.
func (m *installation) waitForOperands(ctx context.Context, client *kube.Client, run string) error {
	const patience = 10 * time.Second
	appearing, cancel := clock.WithTimeout(ctx, patience)
	defer cancel()
	for _, operand := range m.operands() {
		deployment := deploymentOf(operand)
		_ = client.WaitFor(appearing, kube.ScopeOf(deployment), func(found []*kube.Object) (string, error) {
			if len(found) == 0 {
				return "it does not exist", nil
			}
			return "", nil
		})
		_, err := client.Get(ctx, kube.Deployment, operand.Namespace, operand.Deployment)
		if apierrors.IsNotFound(err) {
			progress.Say("warning: the manifests of %s have no Deployment %s, and no controller has created it yet; its program runs once one does", m.component.Name, operand.Deployment)
			continue
		}
		if err = cmp.Or(err, install.WaitForRollout(ctx, client, deployment)); err != nil {
			return err
		}
	}
	return m.checkOperands(ctx, client, run)
}

// checkOperands returns an error if an operand has no Deployment, and an operator has created one that was probably meant.
// The pods of that one are only simulated and become ready, so a scenario could pass although the program has never run.
func (m *installation) checkOperands(ctx context.Context, client *kube.Client, run string) error {
	if m == nil || !m.options.Local || len(m.operands()) == 0 {
		return nil
	}
	all, err := client.List(ctx, kube.Scope{Kind: kube.Deployment})
	if err != nil {
		return err
	}
	unclaimed := lists.Filter(all, func(deployment *kube.Object) bool {
		isListed := slices.ContainsFunc(m.component.Controllers, func(c component.Controller) bool { return runs(deployment, c) })
		labels := deployment.GetLabels()
		return !isListed && labels[kube.ControllerLabel]+labels[kube.ScenarioLabel] == "" && !strings.Contains(deployment.GetNamespace(), run)
	})
	for _, operand := range m.operands() {
		if slices.ContainsFunc(all, func(deployment *kube.Object) bool { return runs(deployment, operand) }) {
			continue
		}
		if meant := lists.Find(unclaimed, func(deployment *kube.Object) bool {
			if deployment.GetNamespace() != operand.Namespace {
				return deployment.GetName() == operand.Deployment
			}
			return install.Lookalike(operand.Deployment, []string{deployment.GetName()}) != ""
		}); meant != nil {
			return m.component.Errorf("there is no %s, so its program does not run; did you mean the %s, which is only simulated?",
				kube.Describe(deploymentOf(operand)), kube.Describe(meant))
		}
	}
	return nil
}
