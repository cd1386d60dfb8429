package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// pollInterval is how often a wait reads the objects that cannot be watched.
const pollInterval = time.Second / 2

// refreshPolls reads the objects that cannot be watched. A failed read is tried again, and never counts as an empty result.
func (s *Session) refreshPolls(ctx context.Context) error {
	defer func() { s.polled = s.Now() }()
	return s.polls.Refresh(ctx, func(try func() error) error {
		err := try()
		if err == nil || isPermanent(err) {
			return err
		}
		ctx, cancel := clock.WithTimeout(ctx, s.options.Profile.Timeouts.Step.Time())
		defer cancel()
		return cmp.Or(kube.Retry(ctx, func() error {
			if err = try(); isPermanent(err) {
				return nil
			}
			return err
		}), err)
	})
}

// checkKeptPolls reads the sources of neverExists once more, and returns an error if one cannot be read. Its silence would otherwise count as a pass.
func (s *Session) checkKeptPolls(ctx context.Context) error {
	if !s.polls.Has() {
		return nil
	}
	s.polls.Reactivate(func(scope kube.Scope) bool { return !s.components.mayHaveStoppedServerOf(scope) })
	if err := s.refreshPolls(ctx); err != nil {
		return fmt.Errorf("neverExists cannot be checked at the end of the scenario: %w", err)
	}
	return nil
}

// permanentError is an error of a read that would fail in the same way if it were repeated.
type permanentError struct{ error }

func isPermanent(err error) bool {
	return errors.As(err, new(permanentError)) || apierrors.IsForbidden(err)
}

// pollIfDue is called whenever a wait wakes up.
func (s *Session) pollIfDue(ctx context.Context) error {
	if !s.polls.Has() || s.Now().Sub(s.polled) < pollInterval/2 {
		return nil
	}
	return s.refreshPolls(ctx)
}

// polledSelection returns the selection of a pattern whose kind cannot be watched, and starts to poll it. It returns nil for any other pattern.
func (r resolver) polledSelection(ctx context.Context, template scenario.Object, vars expr.Vars) (*assertion.Selection, error) {
	body, err := r.scenario.Render(template, vars)
	if err != nil {
		return nil, err
	}
	s, pattern := r.session, &kube.Object{Object: body}
	var schema *match.Schema
	if pattern.GroupVersionKind() == scenario.Metric {
		schema, err = s.pollMetric(pattern)
	} else {
		var resources []kube.Readable
		if resources, err = s.Client().Unwatchable(pattern.GroupVersionKind()); err == nil && len(resources) == 0 {
			return nil, nil
		} else if err == nil {
			schema, err = s.pollAggregated(ctx, pattern, resources)
		}
	}
	if err == nil {
		err = schema.Check(pattern.Object)
	}
	if err != nil {
		return nil, template.Errorf("%s: %w", pattern.GetKind(), err)
	}
	return assertion.NewSelection(template.Pos, pattern, schema, s.cache), nil
}

// pollAggregated starts to poll the objects of an aggregated API that a pattern selects, and returns their schema.
// If several resources serve the kind, the first that has the name counts. For Kueue's pending workloads, that is a LocalQueue and then a ClusterQueue.
func (s *Session) pollAggregated(ctx context.Context, pattern *kube.Object, resources []kube.Readable) (schema *match.Schema, _ error) {
	scope := kube.Scope{Kind: pattern.GroupVersionKind(), Name: pattern.GetName()}
	if resources[0].Namespaced {
		scope.Namespace = cmp.Or(pattern.GetNamespace(), s.namespace)
	}
	pattern.SetNamespace(scope.Namespace)
	if scope.Name == "" && !resources[0].CanList {
		return nil, errors.New("this kind cannot be listed, so the pattern needs metadata.name")
	}
	query, err := takeQuery(pattern)
	if err != nil {
		return nil, err
	}
	err = s.polls.Add(scope, query.Encode(), func(ctx context.Context) ([]*kube.Object, error) {
		for _, resource := range resources {
			objects, err := s.Client().Read(ctx, resource, scope.Namespace, scope.Name, query)
			for _, object := range objects {
				// The answer of a subresource may have no metadata.
				object.SetName(cmp.Or(scope.Name, object.GetName()))
				object.SetNamespace(scope.Namespace)
				object.SetUID(types.UID(fmt.Sprint(kube.KeyOf(object), scope.Kind.Version)))
			}
			if len(objects) > 0 || err != nil {
				return objects, err
			}
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	// The API server publishes the schema of an aggregated API some time after it begins to serve it.
	ctx, cancel := clock.WithTimeout(ctx, s.options.Profile.Timeouts.Step.Time())
	defer cancel()
	err = kube.Retry(ctx, func() (err error) {
		schema, err = s.Client().Schemas(ctx, scope.Kind)
		return err
	})
	return schema, err
}

// takeQuery removes the field query from a pattern, and returns it as the parameters of a request.
func takeQuery(pattern *kube.Object) (url.Values, error) {
	fields, isMap := pattern.Object["query"].(map[string]any)
	if !isMap && pattern.Object["query"] != nil {
		return nil, errors.New("query must be a map, such as {limit: 2}")
	}
	delete(pattern.Object, "query")
	query := url.Values{}
	for key, value := range fields {
		query.Set(key, fmt.Sprint(value))
	}
	return query, nil
}

// refuseAPIOfFake returns a hook.Unmodelled if a kind that the cluster lacks is in a subgroup of a fake's API group, as Kueue's visibility API is.
func (s *Session) refuseAPIOfFake(kind kube.Kind) error {
	for _, c := range s.needs {
		if s.isFake(c.Name) && slices.ContainsFunc(c.FakeKinds, func(known kube.Kind) bool { return strings.HasSuffix(kind.Group, "."+known.Group) }) {
			return &hook.Unmodelled{Fake: c.Name, What: "the API " + kind.Group, Real: c.Name}
		}
	}
	return nil
}

// canWatch reports whether the cluster serves a kind, and can watch it.
func (s *Session) canWatch(kind kube.Kind) (bool, error) {
	if kind == scenario.Metric {
		return false, nil
	}
	if served, err := s.Client().Serves(kind); !served {
		return false, err
	}
	resources, err := s.Client().Unwatchable(kind)
	return len(resources) == 0, err
}
