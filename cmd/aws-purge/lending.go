package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// sharing says whether other clusters in a VPC depend on a kind.
type sharing int

const (
	private sharing = iota
	// network is kept whole, since a subnet's way out leads through other subnets, tables and gateways.
	network
	// services may be a hosted cluster's, whose cloud controller tags them for its host.
	services
)

// noteLoans finds the VPCs that hold both the cluster's resources and another cluster that relies on them.
func (p *purge) noteLoans(ctx context.Context, listed []resource) error {
	p.lent = map[string]string{}
	ours := having(listed, doomed, contested)
	var vpcs []string
	for _, r := range ours {
		if r.vpc == "" {
			continue
		}
		vpcs = append(vpcs, r.vpc)
		if tag := p.cluster.othersTag(r.tags); tag != "" {
			p.lent[r.vpc] = fmt.Sprintf("another cluster may depend on it, since %s is tagged %s", r, tag)
		}
	}
	// No provider manages a hosted cluster's network, so no tag there shows the loan. Its workers do.
	slices.Sort(vpcs)
	for _, vpc := range slices.Compact(vpcs) {
		instances, err := p.list(ctx, p.instancesIn(vpc))
		if err != nil {
			return err
		}
		for _, i := range instances {
			if tag := p.cluster.othersTag(i.tags); tag != "" && !i.leaving && i.usesAny(ours) {
				p.lent[i.vpc] = fmt.Sprintf("another cluster may depend on it, since %s, tagged %s, is in its network; purge that cluster first", i, tag)
			}
		}
	}
	// An address is in no VPC.
	for _, r := range ours {
		if why := p.lent[r.vpc]; why != "" && r.kind == natGateway {
			for _, address := range r.uses {
				p.lent[address] = why
			}
		}
	}
	return nil
}

// noteStrays finds a hosted cluster's balancers by their targets. It remembers them, since the targets are about to go.
func (p *purge) noteStrays(listed []resource) {
	ours := having(listed, doomed)
	for _, r := range having(listed, foreign) {
		if tag := p.cluster.othersTag(r.tags); tag != "" && r.kind == classicBalancer && r.usesAny(ours) {
			p.strays[r.String()] = fmt.Sprintf("it serves instances of %s, but is tagged %s; delete it by hand, or purge that cluster", p.cluster, tag)
		}
	}
}

func (r resource) usesAny(others []resource) bool {
	return slices.ContainsFunc(others, func(other resource) bool { return other.id == r.vpc || slices.Contains(r.uses, other.id) })
}

// entanglement says why the purge must leave a resource, and fail, although its own tags do not say so.
func (p *purge) entanglement(r resource) string {
	switch {
	case r.verdict == foreign:
		return p.strays[r.String()]
	case r.verdict != doomed || r.leaving:
		return ""
	case r.sharing == network:
		return cmp.Or(p.lent[r.vpc], p.lent[r.id])
	case r.sharing == services && r.tags[providerPrefix+string(p.cluster)] == "":
		return p.lent[r.vpc]
	}
	return ""
}
