package observe

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func newObject(kind kube.Kind, name string) *kube.Object {
	object := kube.NewObject(kind, "team", name)
	object.SetUID(types.UID(name))
	return object
}

func TestTheIndexesAgreeWithTheChanges(t *testing.T) {
	names, owners := []string{"a", "b", "c"}, []*kube.Object{newObject(kube.Job, "x"), newObject(kube.Job, "y")}
	testkit.Check(t, func(t *rapid.T) {
		c, want := NewCache(t.Context(), Config{Ownership: own.Everything{}, Secrets: &redact.Secrets{}}), map[string]*kube.Object{}
		t.Repeat(map[string]func(*rapid.T){"change": func(t *rapid.T) {
			pod := newObject(kube.Pod, rapid.SampledFrom(names).Draw(t, "name"))
			pod.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(rapid.SampledFrom(owners).Draw(t, "owner"), kube.Job)})
			deleted := rapid.Bool().Draw(t, "deleted")
			c.OnChange(kube.Change{Object: pod, Deleted: deleted})
			if want[pod.GetName()] = pod; deleted {
				delete(want, pod.GetName())
			}

			all := slices.Collect(maps.Values(want))
			assert.ElementsMatch(t, all, c.List(kube.Pod))
			for _, name := range names {
				assert.Equal(t, want[name], c.Get(kube.Pod, "team", name))
			}
			for _, owner := range owners {
				dependents := slices.DeleteFunc(slices.Clone(all), func(o *kube.Object) bool { return !metav1.IsControlledBy(o, owner) })
				assert.ElementsMatch(t, dependents, c.Dependents(owner))
			}
		}})
	})
}

func TestARepeatedEventIsNotAChange(t *testing.T) {
	for kind, want := range map[kube.Kind]int{kube.Pod: 2, kube.Event: 1} {
		c := NewCache(t.Context(), Config{Ownership: own.Everything{}, Secrets: &redact.Secrets{}})
		c.OnChange(kube.Change{Object: newObject(kind, "a")})
		c.OnChange(kube.Change{Object: newObject(kind, "a")})
		assert.Equal(t, want, c.Changes(), kind.Kind)
	}
}
