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

// runReject writes objects, and demands that the API server refuses each with the step's message.
func runReject(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	client, account, err := e.resolver.clientFor(ctx, step, vars)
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
		object, err := e.resolver.manifest(template, vars)
		if err != nil {
			return err
		}
		// The watches start here, so that a refused watch cannot be mistaken for a refusal of the object.
		if err := e.session.watches.AddNamespace(ctx, object.GetNamespace(), true); err != nil {
			return err
		}
		// Check for displacement, because the API server may accept the object although the step expects a refusal.
		if err := e.session.neighbors.Check(ctx, object); err != nil {
			return err
		}
		err = e.session.apply(ctx, client, object)
		_, isRefusal := errors.AsType[*apierrors.StatusError](err)
		obstacle := findObstacle(err, message, account)
		switch {
		case err == nil:
			return hook.Failf("the API server accepted %s; want a refusal with %q", kube.Describe(object), message)
		case !isRefusal:
			return template.Errorf("%s: %w", kube.Describe(object), err)
		case obstacle != nil:
			return template.Errorf("%s was never validated, because %s: %w", kube.Describe(object), obstacle, err)
		case !givesReason(err.Error(), message, object):
			return hook.Failf("%s was refused for another reason\n  want: %s\n  got:  %v", kube.Describe(object), message, err)
		}
	}
	return nil
}

// obstacle is a reason for a refusal that says nothing about the object.
type obstacle struct {
	cause string
	// sign matches the API server's error text. request matches the message field of a step that expects exactly this refusal.
	sign, request *regexp.Regexp
	// example is a message that matches request.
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
	// A step with `as` tests the permissions of its ServiceAccount, so missingRights applies only if the refusal names another user.
	missingRights = newObstacle("the runner lacks the rights",
		`is forbidden: (User "[^"]*" cannot |user "[^"]*" .*is attempting to grant)`, `cannot \w+|attempting to grant|not currently held`, "cannot create resource")
)

// findObstacle returns the obstacle if a request was refused before any rule saw the object. It returns nil if message expects exactly that refusal.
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

// givesReason reports whether a refusal contains the message. The object's name and namespace do not count, because every refusal repeats them.
func givesReason(refusal, message string, object *kube.Object) bool {
	for _, echo := range []string{object.GetName(), object.GetNamespace()} {
		if strings.Contains(echo, message) {
			refusal = strings.ReplaceAll(refusal, strconv.Quote(echo), "")
		}
	}
	return strings.Contains(refusal, message)
}
