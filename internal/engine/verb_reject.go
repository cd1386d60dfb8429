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
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// runReject applies, patches or deletes objects, and demands that the API server refuses each with the step's message.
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
	r := rejection{message: message, account: account}
	switch step.Write {
	case scenario.Patch:
		return r.tryPatches(ctx, e, client, step, vars)
	case scenario.Delete:
		return r.tryDeletes(ctx, e, client, step, vars)
	default:
		return r.tryManifests(ctx, e, client, step, vars)
	}
}

// rejection is the refusal that a step expects. account is the user name of the step's ServiceAccount, or empty.
type rejection struct{ message, account string }

func (r rejection) tryManifests(ctx context.Context, e *execution, client *kube.Client, step *scenario.Step, vars expr.Vars) error {
	for _, template := range step.Objects {
		object, err := e.resolver.manifest(template, vars)
		if err != nil {
			return err
		}
		if isSubresource(object.GroupVersionKind()) {
			if err := r.judge(kube.Describe(object), template.Pos, object, applySubresource(ctx, e, client, template.Pos, object)); err != nil {
				return err
			}
			continue
		}
		// The watches start here, so that a refused watch cannot be mistaken for a refusal of the object.
		if err := e.session.watches.AddNamespace(ctx, object.GetNamespace(), true); err != nil {
			return err
		}
		// Check for displacement, because the API server may accept the object although the step expects a refusal.
		if err := e.session.neighbors.Check(ctx, object); err != nil {
			return err
		}
		if err = e.session.apply(ctx, client, object); err != nil {
			err = writeError(template.Pos, object, err)
		}
		if err := r.judge(kube.Describe(object), template.Pos, object, err); err != nil {
			return err
		}
	}
	return nil
}

func (r rejection) tryPatches(ctx context.Context, e *execution, client *kube.Client, step *scenario.Step, vars expr.Vars) error {
	targets, err := patchTargets(ctx, e, step, vars)
	for i := 0; err == nil && i < len(targets); i++ {
		t := targets[i]
		err = r.judge("the patch of "+kube.Describe(t.object), t.at, t.object, patchAll(ctx, e, client, []patchTarget{t}))
	}
	return err
}

func (r rejection) tryDeletes(ctx context.Context, e *execution, client *kube.Client, step *scenario.Step, vars expr.Vars) error {
	targets, err := deleteTargets(ctx, e.resolver, step, vars)
	if err != nil {
		return err
	}
	for _, object := range targets {
		// The delete must be as safe as any other, because the API server may accept it.
		if err := e.session.admitDelete(ctx, object); err != nil {
			return err
		}
		if err = client.Delete(ctx, object); err != nil {
			err = writeError(step.Pos, object, err)
		}
		if err := r.judge("the deletion of "+kube.Describe(object), step.Pos, object, err); err != nil {
			return err
		}
	}
	return nil
}

// judge returns nil if the result of a write is the expected refusal. what names the write in messages.
func (r rejection) judge(what string, at yamlfile.Pos, object *kube.Object, result error) error {
	if result == nil {
		return hook.Failf("the API server accepted %s; want a refusal with %q", what, r.message)
	}
	write, _ := errors.AsType[failedWrite](result)
	_, isRefusal := errors.AsType[*apierrors.StatusError](write.cause)
	switch obstacle := findObstacle(write.cause, r.message, r.account); {
	case !isRefusal:
		return result
	case obstacle != nil:
		return at.Errorf("%s was never validated, because %s: %w", what, obstacle, write.cause)
	case !givesReason(write.cause.Error(), r.message, object):
		return hook.Failf("%s was refused for another reason\n  want: %s\n  got:  %v", what, r.message, write.cause)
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
