package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// sharing says how others in the same VPC may depend on a type of resource.
type sharing int

const (
	// private resources serve only their own cluster.
	private sharing = iota
	// network resources are all kept if the VPC is shared, because a subnet's traffic passes through other subnets, route tables and gateways.
	network
	// services are load balancers and their target groups. They may belong to a hosted cluster, whose control plane runs in this cluster, because the hosted
	// cluster's cloud controller tags them with the host cluster's name.
	services
)

// findSharedVPCs finds the VPCs in which someone else may depend on this cluster's resources.
func (p *purge) findSharedVPCs(ctx context.Context, listed []resource) error {
	p.shared, p.owned = map[string]string{}, map[string]bool{}
	for _, r := range withVerdict(listed, toDelete) {
		p.owned[r.id] = true
	}
	ours := withVerdict(listed, toDelete, contested)
	var vpcs []string
	for _, r := range ours {
		if r.vpc == "" {
			continue
		}
		vpcs = append(vpcs, r.vpc)
		if tag := p.cluster.othersTag(r.tags); tag != "" {
			p.shared[r.vpc] = fmt.Sprintf("another cluster may depend on it, since %s is tagged %s", r, tag)
		} else if why := p.foreignAssociation(r); why != "" {
			p.shared[r.vpc] = cmp.Or(p.shared[r.vpc], why)
		}
	}
	// Look for other owners' machines in each VPC, because hosted clusters and people do not tag the networks that they use.
	slices.Sort(vpcs)
	for _, vpc := range slices.Compact(vpcs) {
		machines, err := p.list(ctx, p.machinesIn(vpc)...)
		if err != nil {
			return err
		}
		for _, m := range machines {
			if m.verdict != toDelete && !m.deleting && m.dependsOnAny(ours) {
				p.shared[m.vpc] = p.explainMachine(m)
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

// dependsOnAny reports whether the machine r uses one of the given resources, or shares a VPC with one that is part of the network. Security groups count only
// if r uses them. The machine's traffic may pass through any other network resource, whichever subnet the machine is in.
func (r resource) dependsOnAny(others []resource) bool {
	return r.usesAny(others) || slices.ContainsFunc(others, func(other resource) bool {
		return other.sharing == network && other.typeName != securityGroup && other.vpc != "" && other.vpc == r.vpc
	})
}

func (p *purge) explainMachine(m resource) string {
	if tag := p.cluster.othersTag(m.tags); tag != "" {
		return fmt.Sprintf("another cluster may depend on it, since %s, tagged %s, is in its network; purge that cluster first", m, tag)
	}
	return fmt.Sprintf("someone else may depend on it, since %s is in its network and is not the cluster's; remove that first", m)
}

// foreignAssociation returns the reason to keep r if it is a route table associated with a subnet or gateway that is kept. Otherwise it returns "".
func (p *purge) foreignAssociation(r resource) string {
	i := slices.IndexFunc(r.uses, func(id string) bool { return !p.owned[id] })
	if r.typeName != routeTable || i < 0 {
		return ""
	}
	return fmt.Sprintf("someone else may depend on it, since %s is associated with %s, which is not the cluster's alone; disassociate that first", r, r.uses[i])
}

// findMistaggedBalancers finds the load balancers that serve this cluster's instances but are tagged for another cluster. This happens with hosted clusters. It
// records them now, because they cannot be recognized once the instances are deleted.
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

// sharedReason returns the reason to keep a resource and fail the purge, for cases that the resource's own tags do not show. Otherwise it returns "".
func (p *purge) sharedReason(r resource) string {
	switch {
	case r.verdict == foreign:
		return p.mistagged[r.String()]
	case r.verdict != toDelete || r.deleting:
		return ""
	case r.sharing == network:
		return cmp.Or(p.shared[r.vpc], p.shared[r.id], p.foreignAssociation(r))
	case r.sharing == services && r.tags[providerPrefix+string(p.cluster)] == "":
		return p.shared[r.vpc]
	}
	return ""
}
