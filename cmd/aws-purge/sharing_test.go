package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func worker(id, of string, uses ...string) *fakeResource {
	return &fakeResource{id: id, tags: tags{providerTag + of: "owned", controllerTag + of: "owned"}, uses: uses}
}

func TestABorrowerKeepsItsNetwork(t *testing.T) {
	needed := strings.Fields("vpc-a subnet-a igw-a rtb-a nat-a eip-nat-a sg-node-a sg-elb-a elb-0-a")
	for name, test := range map[string]struct {
		lend, takeBack func(s *fakeAccount)
		why            string
		notOurs        []string
	}{
		"a subnet tagged shared": {
			lend: func(s *fakeAccount) {
				s.find("subnet-a").tags = tags{providerTag + "a": "owned", controllerTag + "b": "shared"}
			},
			takeBack: func(s *fakeAccount) { delete(s.find("subnet-a").tags, controllerTag+"b") },
			why:      "subnet subnet-a: it is owned, but also tagged kubernetes.io/cluster/b=shared; if no cluster needs it any more, remove that tag",
		},
		"a hosted cluster's worker": {
			lend:     func(s *fakeAccount) { s.resources = append(s.resources, worker("i-b", "b", "subnet-a")) },
			takeBack: func(s *fakeAccount) { s.find("i-b").deleted = true },
			why:      "classic load balancer elb-0-a: another cluster may depend on it, since instance i-b, tagged kubernetes.io/cluster/b=owned,",
		},
		"an untagged machine": {
			lend: func(s *fakeAccount) {
				s.resources = append(s.resources, &fakeResource{id: "i-b", uses: []string{"subnet-a"}})
			},
			takeBack: func(s *fakeAccount) { s.find("i-b").deleted = true },
			why:      "NAT gateway nat-a: someone else may depend on it, since instance i-b is in its network",
		},
		"a database": {
			lend: func(s *fakeAccount) {
				s.resources = append(s.resources, &fakeResource{id: "eni-b", uses: []string{"subnet-a"}, heldBy: "RDSNetworkInterface"})
			},
			takeBack: func(s *fakeAccount) { s.find("eni-b").deleted = true },
			why:      "NAT gateway nat-a: someone else may depend on it, since network interface eni-b is in its network",
		},
		"a machine in a subnet of its own, in a VPC that has our gateways": {
			lend: func(s *fakeAccount) {
				s.find("vpc-a").tags = nil
				s.resources = append(s.resources, &fakeResource{id: "subnet-b", uses: []string{"vpc-a"}}, &fakeResource{id: "i-b", uses: []string{"subnet-b"}})
			},
			takeBack: func(s *fakeAccount) { s.find("i-b").deleted = true },
			why:      "NAT gateway nat-a: someone else may depend on it, since instance i-b is in its network", notOurs: []string{"vpc-a"},
		},
		"a foreign subnet on our route table": {
			lend: func(s *fakeAccount) {
				s.resources = append(s.resources, &fakeResource{id: "subnet-b", uses: []string{"vpc-a"}})
				s.find("rtb-a").links = []string{"subnet-a", "subnet-b"}
			},
			takeBack: func(s *fakeAccount) { s.find("subnet-b").deleted, s.find("rtb-a").links = true, []string{"subnet-a"} },
			why:      "route table rtb-a: someone else may depend on it, since route table rtb-a is associated with subnet-b,",
		},
		"a worker with our group, in a network that is not ours": {
			lend: func(s *fakeAccount) {
				s.find("vpc-a").tags, s.find("subnet-a").tags = nil, nil
				s.resources = append(s.resources, worker("i-b", "b", "subnet-a", "sg-node-a"))
			},
			takeBack: func(s *fakeAccount) { s.find("i-b").deleted, s.find("rtb-a").links = true, nil },
			why:      "security group sg-node-a: another cluster may depend on it", notOurs: []string{"vpc-a", "subnet-a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &fakeAccount{pageSize: 5, delay: 2}
			ours := s.addCluster("a", 1)
			left := func() []string {
				return slices.DeleteFunc(s.alive(), func(id string) bool { return !slices.Contains(ours, id) })
			}
			test.lend(s)
			plan, err := s.purge(false)
			require.NoError(t, err)
			assert.Contains(t, plan, "keep    "+test.why)

			_, err = s.purge(true)
			require.ErrorContains(t, err, test.why)
			assert.ElementsMatch(t, needed, left())
			for _, id := range needed {
				assert.NotContains(t, s.touched, id)
				assert.Equal(t, !slices.Contains(test.notOurs, id), strings.Contains(err.Error(), " "+id+": "), id)
			}

			test.takeBack(s)
			_, err = s.purge(true)
			require.NoError(t, err)
			assert.ElementsMatch(t, test.notOurs, left())
		})
	}
}

func TestNeighboursThatDoNotKeepTheNetwork(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(s *fakeAccount)
		left    []string
	}{
		"a worker that is shutting down": {
			arrange: func(s *fakeAccount) { s.find("i-b").deleted, s.find("i-b").goneAt = true, 20 },
		},
		"a neighbour in a network that is not ours": {
			arrange: func(s *fakeAccount) {
				for _, id := range strings.Fields("vpc-a subnet-a igw-a rtb-a nat-a eip-nat-a") {
					s.find(id).tags = nil
				}
			},
			left: strings.Fields("i-b vpc-a subnet-a igw-a rtb-a nat-a eip-nat-a"),
		},
		"the interface that a load balancer leaves for a while": {
			arrange: func(s *fakeAccount) {
				*s.find("i-b") = fakeResource{id: "eni-b", uses: []string{"subnet-a"}, heldBy: "ELB a-apiserver", deleted: true, goneAt: 20}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &fakeAccount{pageSize: 5, resources: []*fakeResource{worker("i-b", "b", "subnet-a")}}
			s.addCluster("a", 1)
			test.arrange(s)
			_, err := s.purge(true)
			require.NoError(t, err)
			assert.ElementsMatch(t, test.left, s.alive())
		})
	}
}

func TestAMachineStartedDuringThePurgeKeepsTheNetwork(t *testing.T) {
	s := &fakeAccount{pageSize: 5}
	s.addCluster("a", 1)
	late := &fakeResource{id: "i-late", uses: []string{"subnet-a"}}
	s.throttle = func() bool {
		if s.find("i-a").deleted && !slices.Contains(s.resources, late) {
			s.resources = append(s.resources, late)
		}
		return false
	}
	_, err := s.purge(true)
	assert.ErrorContains(t, err, "instance i-late is in its network")
	assert.NotContains(t, s.touched, "nat-a")
}

func TestAGroupInUseKeepsItsRules(t *testing.T) {
	for _, user := range []string{"eni-stranger", "elb-stranger"} {
		t.Run(user, func(t *testing.T) {
			s := &fakeAccount{pageSize: 1}
			s.addCluster("ab", 1)
			s.addCluster("a", 1)
			s.resources = append(s.resources, &fakeResource{id: user, uses: []string{"sg-node-a"}})
			_, err := s.purge(true)
			assert.Regexp(t, "security group sg-node-a: .*"+user+" still uses it", err)
			assert.Equal(t, []string{"sg-elb-a"}, s.find("sg-node-a").links)
		})
	}
}

func TestAGuestsPurgeReportsTheBalancerThatIsTaggedForItsHost(t *testing.T) {
	for target, want := range map[string]string{
		"i-guest": "classic load balancer elb-0-host: it serves instances of guest, but is tagged kubernetes.io/cluster/host=owned",
		"i-host":  "",
	} {
		t.Run(target, func(t *testing.T) {
			s := &fakeAccount{pageSize: 5, resources: []*fakeResource{worker("i-guest", "guest", "subnet-host", "sg-node-host")}}
			hosts := s.addCluster("host", 1)
			s.find("elb-0-host").targets = []string{target}
			if err := s.purgeOf("guest", io.Discard).run(t.Context(), true); want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, want)
			}
			assert.ElementsMatch(t, hosts, s.alive())
		})
	}
}
