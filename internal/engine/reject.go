package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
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
	resolver   *resolver
	writer     *writer
	bystanders *bystanders
}

func (v rejectVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	client, err := v.resolver.clientFor(ctx, step, vars)
	if err != nil {
		return err
	}
	account, err := v.accountOf(step, vars)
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
		// The API server may accept the object after all.
		if err := v.bystanders.check(ctx, object); err != nil {
			return err
		}
		err = v.writer.write(ctx, client, object)
		_, isRefusal := errors.AsType[*apierrors.StatusError](err)
		obstacle := findObstacle(err, message, account)
		switch {
		case err == nil:
			return hook.Failf("the API server accepted %s; want a refusal with %q", kube.Describe(object), message)
		case !isRefusal:
			return template.Errorf("%s: %w", kube.Describe(object), err)
		case obstacle != nil:
			return template.Errorf("%s was never judged, because %s: %w", kube.Describe(object), obstacle, err)
		case !givesReason(err.Error(), message, object):
			return hook.Failf("%s was refused for another reason\n  want: %s\n  got:  %v", kube.Describe(object), message, err)
		}
	}
	return nil
}

// obstacle is a reason for a refusal that says nothing about the object.
type obstacle struct {
	cause string
	// sign is in the text of such a refusal, and request in a message that asks for it.
	sign, request *regexp.Regexp
	// example is such a message.
	example string
}

func (o *obstacle) String() string {
	return fmt.Sprintf("%s (if that is meant, write message: %s)", o.cause, o.example)
}

func newObstacle(cause, sign, request, example string) *obstacle {
	return &obstacle{cause: cause, sign: regexp.MustCompile(sign), request: regexp.MustCompile(request), example: example}
}

var (
	obstacles = []*obstacle{
		newObstacle("a field is unknown", `unknown field`, `unknown field`, "unknown field"),
		newObstacle("the runner may not use that account", `cannot impersonate`, `cannot impersonate`, "cannot impersonate"),
		newObstacle("a webhook is down", `failed calling webhook|conversion webhook for .* failed: Post `,
			`failed (calling|to call)|calling webhook|no endpoints|connection refused|deadline exceeded`, "failed calling webhook"),
		newObstacle("its namespace does not exist", `^namespaces "[^"]*" not found`, `namespaces|" not found`, `namespaces "NAME" not found`),
		newObstacle("its namespace is being deleted", `because it is being terminated`, `terminated|unable to create new content`, "is being terminated"),
		newObstacle("the runner is not logged in", `^Unauthorized$`, `Unauthorized`, "Unauthorized"),
	}
	// A step with `as` is about the rights of its account, so these count only where they speak of someone else.
	missingRights = newObstacle("the runner lacks the rights",
		`is forbidden: (User "[^"]*" cannot |user "[^"]*" .*is attempting to grant)`, `cannot \w+|attempting to grant|not currently held`, "cannot create resource")
)

// findObstacle recognises a refusal that came before any rule could judge the object, unless the message asks for exactly that.
// The account is the user name of the step's ServiceAccount, or empty.
func findObstacle(refusal error, message, account string) *obstacle {
	if refusal == nil || strings.Contains(refusal.Error(), "denied the request") && !strings.Contains(refusal.Error(), "unknown field") {
		return nil
	}
	candidates := obstacles
	if account == "" || !strings.Contains(refusal.Error(), strconv.Quote(account)) {
		candidates = append(slices.Clone(obstacles), missingRights)
	}
	for _, o := range candidates {
		if o.sign.MatchString(refusal.Error()) {
			if o.request.MatchString(message) {
				return nil
			}
			return o
		}
	}
	return nil
}

// accountOf returns the user name of the ServiceAccount that a step writes as, or nothing.
func (v rejectVerb) accountOf(step *scenario.Step, vars expr.Vars) (string, error) {
	if step.As == "" {
		return "", nil
	}
	name, err := expr.RenderText(step.As, vars)
	return "system:serviceaccount:" + v.resolver.namespace + ":" + name, err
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
