package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// rejectVerb writes objects, and demands that the API server refuses each with the step's message.
type rejectVerb struct {
	resolver *resolver
	writer   *writer
}

func (v rejectVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	client, err := v.resolver.clientFor(ctx, step, vars)
	if err != nil {
		return err
	}
	message, err := expr.RenderText(step.Message, vars)
	if err != nil {
		return fmt.Errorf("message must give some text\n%w", err)
	}
	if strings.TrimSpace(message) == "" {
		return errors.New("message must give some text")
	}
	for _, template := range step.Objects {
		object, err := v.resolver.manifest(template, vars)
		if err != nil {
			return err
		}
		// The watches start here, so that a refused watch cannot pass for a refusal of the object.
		if err := v.writer.watchNamespaceOf(ctx, object); err != nil {
			return err
		}
		err = v.writer.write(ctx, client, object)
		_, isRefusal := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
			return hook.Failf("the API server accepted %s; want a refusal with %q", kube.Describe(object), message)
		case !isRefusal, isMistake(err.Error(), message):
			return template.Errorf("%s: %w", kube.Describe(object), err)
		case !givesReason(err.Error(), message, object):
			return hook.Failf("%s was refused for another reason\n  want: %s\n  got:  %v", kube.Describe(object), message, err)
		}
	}
	return nil
}

// isMistake recognises a refusal that came before any rule could judge the object, unless the step asks for that one.
func isMistake(refusal, message string) bool {
	return slices.ContainsFunc([]string{"unknown field", "cannot impersonate"}, func(sign string) bool {
		return strings.Contains(refusal, sign) && !strings.Contains(message, sign)
	})
}

// givesReason reports whether a refusal contains the message. The object's name and namespace do not count, because every refusal repeats them.
func givesReason(refusal, message string, object *kube.Object) bool {
	for _, echo := range []string{object.GetName(), object.GetNamespace()} {
		if strings.Contains(echo, message) {
			refusal = strings.ReplaceAll(refusal, strconv.Quote(echo), "")
		}
	}
	return strings.Contains(refusal, message)
}
