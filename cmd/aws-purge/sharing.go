package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// sharing says how other clusters in the same VPC may depend on a type of resource.
type sharing int

const (
	// private resources serve only their own cluster.
	private sharing = iota
	// network resources are all kept if the VPC is shared, because a subnet's traffic passes through other subnets, tables and gateways.
	network
	// services are load balancers and their target groups. They may belong to a hosted cluster,
	// because its cloud controller tags them with the host cluster's name.
	services
)

// findSharedVPCs finds the VPCs in which another cluster may depend on this cluster's resources.
func (p *purge) findSharedVPCs(ctx context.Context, listed []resource) error {
	p.shared = map[string]string{}
	ours := withVerdict(listed, toDelete, contested)
	var vpcs []string
	for _, r := range ours {
		if r.vpc == "" {
			continue
		}
		vpcs = append(vpcs, r.vpc)
		if tag := p.cluster.othersTag(r.tags); tag != "" {
			p.shared[r.vpc] = fmt.Sprintf("another cluster may depend on it, since %s is tagged %s", r, tag)
		}
	}
	// A hosted cluster does not tag the network that it uses, so look for its workers in each VPC.
	slices.Sort(vpcs)
	for _, vpc := range slices.Compact(vpcs) {
		instances, err := p.list(ctx, p.instancesIn(vpc))
		if err != nil {
			return err
		}
		for _, i := range instances {
			if tag := p.cluster.othersTag(i.tags); tag != "" && !i.deleting && i.usesAny(ours) {
				p.shared[i.vpc] = fmt.Sprintf("another cluster may depend on it, since %s, tagged %s, is in its network; purge that cluster first", i, tag)
			}
		}
	}
	// An address belongs to no VPC, so it is shared if its NAT gateway is.
	for _, r := range ours {
		if why := p.shared[r.vpc]; why != "" && r.typeName == natGateway {
			for _, address := range r.uses {
				p.shared[address] = why
			}
		}
	}
	return nil
}

// findMistaggedBalancers finds the load balancers that serve this cluster's instances but are tagged for another cluster,
// as a hosted cluster's are. It remembers them, because those instances are about to be deleted.
func (p *purge) findMistaggedBalancers(listed []resource) {
	ours := withVerdict(listed, toDelete)
	for _, r := range withVerdict(listed, foreign) {
		if tag := p.cluster.othersTag(r.tags); tag != "" && r.typeName == classicBalancer && r.usesAny(ours) {
			p.mistagged[r.String()] = fmt.Sprintf("it serves instances of %s, but is tagged %s; delete it by hand, or purge that cluster", p.cluster, tag)
		}
	}
}

func (r resource) usesAny(others []resource) bool {
	return slices.ContainsFunc(others, func(other resource) bool { return other.id == r.vpc || slices.Contains(r.uses, other.id) })
}

// sharedReason says why a resource must stay and fail the purge although its own tags do not show that, or returns "".
func (p *purge) sharedReason(r resource) string {
	switch {
	case r.verdict == foreign:
		return p.mistagged[r.String()]
	case r.verdict != toDelete || r.deleting:
		return ""
	case r.sharing == network:
		return cmp.Or(p.shared[r.vpc], p.shared[r.id])
	case r.sharing == services && r.tags[providerPrefix+string(p.cluster)] == "":
		return p.shared[r.vpc]
	}
	return ""
}
