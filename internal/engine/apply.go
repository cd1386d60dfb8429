package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

var serviceAccountKind = kube.KindOf("v1", "ServiceAccount")

func (r *Run) apply(step *scenario.Step) error {
	times, err := step.Times(r.vars)
	if err != nil {
		return err
	}
	client, err := r.clientFor(step)
	if err != nil {
		return err
	}
	written := map[objectKey]bool{}
	for index := range times {
		for _, template := range step.Objects {
			object, err := r.manifest(template, r.vars.With("index", int64(index)))
			if err != nil {
				return err
			}
			if index > 0 && written[keyOf(object)] {
				return template.Errorf("repeat writes %s again; put ${{ index }} into its name", kube.Describe(object))
			}
			written[keyOf(object)] = true
			if err := r.write(client, object); err != nil {
				return refusal(template, object, err)
			}
		}
	}
	return nil
}

// refusal makes a failed assertion of a write that admission turned down. Any other error is the scenario's or the cluster's.
func refusal(template scenario.Object, object *kube.Object, err error) error {
	err = template.Errorf("%s: %w", kube.Describe(object), err)
	if text := err.Error(); strings.Contains(text, "denied the request") || strings.Contains(text, "denied request") {
		return hook.Failf("%s", text)
	}
	return err
}

func (r *Run) reject(step *scenario.Step) error {
	client, err := r.clientFor(step)
	if err != nil {
		return err
	}
	message, err := expr.RenderText(step.Message, r.vars)
	if err != nil || strings.TrimSpace(message) == "" {
		return errors.Join(errors.New("message must give some text"), err)
	}
	for _, template := range step.Objects {
		object, err := r.manifest(template, r.vars)
		if err != nil {
			return err
		}
		err = r.write(client, object)
		_, isRefusal := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
			return &hook.Failure{Message: fmt.Sprintf("the API server accepted %s; want a refusal with %q", kube.Describe(object), message)}
		case !isRefusal, isMishap(err.Error(), message):
			return template.Errorf("%s: %w", kube.Describe(object), err)
		case !givesReason(err.Error(), message, object):
			return hook.Failf("%s was refused for another reason\n  want: %s\n  got:  %v", kube.Describe(object), message, err)
		}
	}
	return nil
}

// isMishap recognises a refusal that came before any rule could judge the object, unless the step asks for it.
func isMishap(refusal, message string) bool {
	return slices.ContainsFunc([]string{"unknown field", "cannot impersonate"}, func(sign string) bool {
		return strings.Contains(refusal, sign) && !strings.Contains(message, sign)
	})
}

// givesReason does not take the object's own name, which the server repeats, for the reason.
func givesReason(refusal, message string, object *kube.Object) bool {
	for _, echo := range []string{object.GetName(), object.GetNamespace()} {
		if strings.Contains(echo, message) {
			refusal = strings.ReplaceAll(refusal, strconv.Quote(echo), "")
		}
	}
	return strings.Contains(refusal, message)
}

func (r *Run) clientFor(step *scenario.Step) (*kube.Client, error) {
	if step.As == "" {
		return r.client, nil
	}
	name, err := expr.RenderText(step.As, r.vars)
	if err != nil {
		return nil, err
	}
	// A misspelt account would be refused everything, and so pass any reject.
	if _, err := r.client.Get(r.ctx, serviceAccountKind, r.namespace, name); err != nil {
		return nil, fmt.Errorf("as: %w", err)
	}
	return r.client.As(r.namespace, name)
}
