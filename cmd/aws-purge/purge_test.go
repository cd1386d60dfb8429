package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// addCluster adds all resources of a cluster, with this number of classic load balancers, and returns their IDs.
func (s *fakeAccount) addCluster(name string, balancers int) (ids []string) {
	add := func(id string, with tags, uses, links string) {
		named := func(list string) []string {
			return each(strings.Fields(list), func(id string) string { return id + "-" + name })
		}
		t := &fakeResource{id: id + "-" + name, tags: with, uses: named(uses), links: named(links)}
		s.resources, ids = append(s.resources, t), append(ids, t.id)
	}
	provider, controller := tags{providerTag + name: "owned"}, tags{controllerTag + name: "owned"}
	add("vpc", provider, "", "")
	add("subnet", provider, "vpc", "")
	add("igw", provider, "", "vpc")
	add("rtb", provider, "vpc", "subnet")
	add("sg-node", provider, "vpc", "sg-elb")
	add("sg-elb", controller, "vpc", "sg-node")
	add("eip-nat", provider, "", "")
	add("eip-eni", provider, "", "")
	add("eni", provider, "subnet sg-node eip-eni", "")
	add("nat", provider, "subnet eip-nat igw", "")
	add("vol-tagged", controller, "", "")
	add("vol-probe", claimOf(name+claimSuffix, probeNamespace), "", "")
	add("i", provider, "subnet sg-node igw eni vol-tagged vol-probe", "")
	add("tg", provider, "vpc", "")
	add("nlb", provider, "subnet igw tg", "")
	for i := range balancers {
		add(fmt.Sprint("elb-", i), controller, "subnet sg-elb igw", "")
	}
	return ids
}

func (s *fakeAccount) purgeOf(name cluster, out io.Writer) *purge {
	a := newAccount(s.config(), name)
	return &purge{
		resourceTypes: a.resourceTypes(), machinesIn: a.machinesIn, cluster: name, out: out,
		timeout: 10 * time.Minute, pause: 2 * time.Second, sleep: func(time.Duration) { s.now++ },
	}
}

func (s *fakeAccount) purge(confirmed bool) (string, error) {
	var out strings.Builder
	err := s.purgeOf("a", &out).run(context.Background(), confirmed)
	return out.String(), err
}

func TestPurgeDeletesAllOfOneClusterInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &fakeAccount{delay: rapid.IntRange(0, 12).Draw(t, "delay"), pageSize: rapid.IntRange(1, 30).Draw(t, "page size")}
		neighbours := append(s.addCluster("ab", rapid.IntRange(0, 22).Draw(t, "their balancers")), s.addCluster("a-b", 1)...)
		ours := s.addCluster("a", rapid.IntRange(0, 3).Draw(t, "our balancers"))
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		random.Shuffle(len(s.resources), func(a, b int) { s.resources[a], s.resources[b] = s.resources[b], s.resources[a] })
		if rapid.Bool().Draw(t, "throttled") {
			s.throttle = func() bool { return random.IntN(25) == 0 }
		}

		out, err := s.purge(true)
		require.NoError(t, err, out)
		assert.ElementsMatch(t, neighbours, s.alive())
		assert.Subset(t, ours, s.touched)
		assert.Empty(t, s.early)

		s.touched = nil
		_, err = s.purge(true)
		require.NoError(t, err)
		assert.Empty(t, s.touched, "a second run has nothing to do")
	})
}

func TestPlanChangesNothing(t *testing.T) {
	s := &fakeAccount{pageSize: 1}
	s.addCluster("ab", 2)
	ours := s.addCluster("a", 2)
	out, err := s.purge(false)
	require.NoError(t, err)
	assert.Empty(t, s.touched)
	assert.Equal(t, len(ours), strings.Count(out, "\ndelete  ")+1)
	for _, id := range ours {
		assert.Contains(t, out, " "+id+"\n")
	}
}

func TestLeaksListsTheDeletedResources(t *testing.T) {
	owned := tags{controllerTag + "a": "owned"}
	for name, test := range map[string]struct {
		found []*fakeResource
		want  string
	}{
		"nothing":                        {},
		"a volume that is being deleted": {found: []*fakeResource{{id: "vol-1", tags: owned, deleted: true, goneAt: 3}}},
		"a subnet that was borrowed":     {found: []*fakeResource{{id: "subnet-1", tags: tags{controllerTag + "a": "shared"}}}},
		"a balancer and the probe's volume": {
			found: []*fakeResource{{id: "vol-1", tags: claimOf("a"+claimSuffix, probeNamespace)}, {id: "elb-1", tags: owned}},
			want:  "a leaked 2 resources, which the purge had to delete:\n  classic load balancer elb-1\n  volume vol-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &fakeAccount{pageSize: 5, resources: test.found}
			neighbours := s.addCluster("ab", 1)
			p := s.purgeOf("a", io.Discard)
			require.NoError(t, p.run(t.Context(), true))
			if test.want == "" {
				assert.NoError(t, p.leaks())
				return
			}
			assert.EqualError(t, p.leaks(), test.want)
			assert.ElementsMatch(t, neighbours, s.alive())
		})
	}
}

func TestRemainingResourcesAreListed(t *testing.T) {
	for name, test := range map[string]struct {
		obstruct func(s *fakeAccount)
		left     []string
		why      string
		// waits is set if the purge has to wait to find out that the obstacle is permanent.
		waits bool
	}{
		"a protected balancer": {
			obstruct: func(s *fakeAccount) { s.find("nlb-a").refusal = "OperationNotPermitted" },
			left:     []string{"nlb-a", "tg-a", "igw-a", "subnet-a", "vpc-a"}, why: "OperationNotPermitted",
		},
		"a foreign interface in the subnet": {
			obstruct: func(s *fakeAccount) {
				s.resources = append(s.resources, &fakeResource{id: "eni-stranger", uses: []string{"subnet-a"}})
			},
			left: []string{"subnet-a", "vpc-a"}, why: "DependencyViolation", waits: true,
		},
		"the probe's volume on a foreign instance": {
			obstruct: func(s *fakeAccount) {
				s.resources = append(s.resources, &fakeResource{id: "i-stranger", uses: []string{"vol-probe-a"}})
			},
			left: []string{"vol-probe-a"}, why: "VolumeInUse", waits: true,
		},
		"a subnet that is both owned and shared": {
			obstruct: func(s *fakeAccount) {
				s.find("subnet-a").tags = tags{providerTag + "a": "owned", controllerTag + "a": "shared"}
			},
			left: strings.Fields("vpc-a subnet-a igw-a rtb-a nat-a eip-nat-a sg-node-a sg-elb-a elb-0-a"), why: "also tagged kubernetes.io/cluster/a=shared;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &fakeAccount{pageSize: 5}
			s.addCluster("a", 1)
			test.obstruct(s)
			_, err := s.purge(true)
			require.ErrorContains(t, err, fmt.Sprintf("%d resources of a remain", len(test.left)))
			assert.ErrorContains(t, err, test.why)
			for _, id := range test.left {
				assert.ErrorContains(t, err, " "+id+": ")
			}
			assert.NotContains(t, strings.Join(s.touched, " "), "stranger")
			assert.Equal(t, test.waits, s.now > 35, "%d pauses", s.now)
		})
	}
}

func TestSlowDeletionsFinishAlthoughAResourceStays(t *testing.T) {
	s := &fakeAccount{pageSize: 5, delay: 10}
	s.addCluster("a", 1)
	s.find("vpc-a").tags = tags{providerTag + "a": "owned", controllerTag + "a": "shared"}
	_, err := s.purge(true)
	require.ErrorContains(t, err, "1 resources of a remain")
	assert.Equal(t, []string{"vpc-a"}, s.alive())
}

func TestAResourceCreatedDuringThePurgeIsDeleted(t *testing.T) {
	s := &fakeAccount{pageSize: 5}
	s.addCluster("a", 1)
	late := &fakeResource{id: "elb-late", tags: tags{controllerTag + "a": "owned"}}
	s.throttle = func() bool {
		if s.find("vpc-a").deleted && s.resources[len(s.resources)-1] != late {
			s.resources = append(s.resources, late)
		}
		return false
	}
	_, err := s.purge(true)
	require.NoError(t, err)
	assert.True(t, late.deleted)
}

func TestAFailedListingFailsThePurge(t *testing.T) {
	s := &fakeAccount{pageSize: 5, throttle: func() bool { return true }}
	_, err := s.purge(true)
	assert.ErrorContains(t, err, "RequestLimitExceeded")
}
