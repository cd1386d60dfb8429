package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/engine/metrics"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// metricsReader names the ServiceAccount, in the session's namespace, whose token a controller gets. The user's own credentials never reach a pod.
const metricsReader = "seatrial-metrics"

// pollMetric starts to poll the series that a pattern names, and returns their schema.
// The pattern's controller becomes its namespace, which keeps the series of different controllers apart.
func (s *Session) pollMetric(pattern *kube.Object) (*match.Schema, error) {
	scope := kube.Scope{Kind: scenario.Metric, Namespace: kube.Field[string](pattern, "controller"), Name: pattern.GetName()}
	delete(pattern.Object, "controller")
	pattern.SetNamespace(scope.Namespace)
	name, only, _ := strings.Cut(scope.Namespace, "/")
	if s.isFake(name) {
		return nil, &hook.Unmodelled{Fake: name, What: "metrics", Real: name}
	}
	// The loader cannot check the controller of a pattern whose kind is an expression.
	target := s.components.needed(name)
	if target == nil || len(target.ControllersNamed(only)) == 0 {
		return nil, fmt.Errorf("there is no controller %q; give controller as one of the components in needs, or as NAME/DEPLOYMENT", scope.Namespace)
	}
	err := s.polls.Add(scope, "", func(ctx context.Context) ([]*kube.Object, error) {
		all, err := s.scrape(ctx, target, only)
		// The cache remembers one series of each other metric, so that a misspelt name can be compared with the real ones.
		others := map[string]*kube.Object{}
		var wanted []*kube.Object
		for _, series := range all {
			series.SetNamespace(scope.Namespace)
			series.SetUID(types.UID(scope.Namespace) + "/" + series.GetUID())
			if series.GetName() == scope.Name {
				wanted = append(wanted, series)
			} else if other := others[series.GetName()]; other == nil || series.GetUID() < other.GetUID() {
				others[series.GetName()] = series
			}
		}
		s.cache.Remember(slices.Collect(maps.Values(others)))
		return wanted, err
	})
	return metrics.Schema, err
}

// scrape returns all series of a component, or of only one of its controllers.
func (s *Session) scrape(ctx context.Context, c *component.Component, only string) (all []*kube.Object, _ error) {
	anyHasPort := false
	for _, index := range c.ControllersNamed(only) {
		endpoints, hasPort, err := metrics.Endpoints(ctx, s.Client(), c.Controllers[index])
		if err != nil {
			return nil, err
		}
		anyHasPort = anyHasPort || hasPort
		for _, endpoint := range endpoints {
			series, err := endpoint.Scrape(ctx, s.Client(), s.metricsToken)
			if errors.Is(err, metrics.ErrUnauthorized) {
				if err := s.renewMetricsToken(ctx); err != nil {
					return nil, permanentError{fmt.Errorf("cannot create an account that may read the metrics of %s: %w", c.Name, err)}
				}
				series, err = endpoint.Scrape(ctx, s.Client(), s.metricsToken)
			}
			if err != nil {
				return nil, err
			}
			all = append(all, series...)
		}
	}
	if !anyHasPort {
		return nil, permanentError{fmt.Errorf("no port of %s has metrics in its name; give the controller a metricsPort in %s", path.Join(c.Name, only), c.Pos.File)}
	}
	return all, nil
}

// renewMetricsToken gets a token that may only read /metrics. The first call creates its account.
func (s *Session) renewMetricsToken(ctx context.Context) error {
	if s.metricsToken == "" {
		role := metav1.ObjectMeta{Name: metricsReader + "-" + s.id}
		for _, each := range []struct {
			kind  kube.Kind
			typed any
		}{
			{kube.ServiceAccount, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: metricsReader, Namespace: s.namespace}}},
			{rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), &rbacv1.ClusterRole{
				ObjectMeta: role, Rules: []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}},
			}},
			{rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), &rbacv1.ClusterRoleBinding{
				ObjectMeta: role, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: metricsReader, Namespace: s.namespace}},
			}},
		} {
			object, err := kube.Untyped(each.kind, each.typed)
			if err == nil {
				_, err = s.Create(ctx, object)
			}
			if ctrlclient.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
	}
	granted, err := s.Client().CoreV1().ServiceAccounts(s.namespace).CreateToken(ctx, metricsReader, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err == nil {
		s.metricsToken = granted.Status.Token
		s.options.Secrets.Add(s.metricsToken)
	}
	return err
}
