package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

type resourceType struct {
	name    string
	sharing sharing
	// list returns the resources that have one of the cluster's tags, and perhaps others. It leaves out deleted ones.
	list func(context.Context) ([]resource, error)
}

type resource struct {
	id   string
	tags tags
	// vpc is empty for a resource that is in no VPC.
	vpc string
	// uses has the IDs of an instance's or interface's subnet and groups, a NAT gateway's addresses,
	// a classic balancer's instances, or the subnets and gateways that a route table is associated with.
	uses []string
	// managedMachine is set for the interface of a machine that is not an instance, such as a database.
	managedMachine bool
	// deleting is set while AWS is deleting it.
	deleting bool
	remove   func(context.Context) error

	typeName string
	sharing  sharing
	verdict  verdict
	// why is the reason why the purge keeps the resource.
	why string
}

func (r resource) String() string { return r.typeName + " " + r.id }

type purge struct {
	// resourceTypes are in the order of deletion.
	resourceTypes  []resourceType
	machinesIn     func(vpc string) []resourceType
	cluster        cluster
	out            io.Writer
	timeout, pause time.Duration
	sleep          func(time.Duration)

	// lastErrors has the last error from deleting each resource. deleted has the resources whose deletion AWS has accepted.
	lastErrors map[string]error
	deleted    map[string]bool
	// shared has the reason to keep each shared VPC or address, by its ID.
	shared map[string]string
	// owned has the IDs of the resources that only this cluster owns.
	owned map[string]bool
	// mistagged has the reason to report each load balancer that findMistaggedBalancers found.
	mistagged map[string]string
}

func (p *purge) run(ctx context.Context, confirmed bool) error {
	p.lastErrors, p.deleted, p.mistagged = map[string]error{}, map[string]bool{}, map[string]string{}
	found, err := p.discover(ctx)
	if err != nil {
		return err
	}
	for _, r := range found {
		if r.verdict == toDelete {
			fmt.Fprintf(p.out, "delete  %s\n", r)
		} else {
			fmt.Fprintf(p.out, "keep    %s: %s\n", r, r.why)
		}
	}
	if planned := len(withVerdict(found, toDelete)); !confirmed && planned > 0 {
		fmt.Fprintf(p.out, "nothing was deleted; --confirm deletes these %d\n", planned)
		return nil
	}
	// Deletion takes several rounds, because listings lag, and a controller that is still running may create more resources.
	const rounds = 3
	stuck := false
	for round := 0; round < rounds && !stuck && len(withVerdict(found, toDelete)) > 0; round++ {
		for _, t := range p.resourceTypes {
			// Discover again before deleting the network. Someone may have started to use it during the minutes that the instances took to terminate.
			if t.name == natGateway {
				if _, err := p.discover(ctx); err != nil {
					return err
				}
			}
			cleared, err := p.deleteAll(ctx, t, !stuck)
			if err != nil {
				fmt.Fprintln(p.out, err)
			}
			stuck = stuck || !cleared
		}
		if found, err = p.discover(ctx); err != nil {
			return err
		}
	}
	return p.reportRemaining(withVerdict(found, toDelete, contested, sharedUse))
}

// reportRemaining fails if any resources are left. It relies on a new listing, and not on what the deletions returned.
func (p *purge) reportRemaining(left []resource) error {
	if len(left) == 0 {
		fmt.Fprintf(p.out, "nothing that %s owns is left\n", p.cluster)
		return nil
	}
	text := fmt.Sprintf("%d resources of %s remain:", len(left), p.cluster)
	for _, r := range left {
		why := "it is still listed"
		if r.verdict != toDelete {
			why = r.why
		} else if err := p.lastErrors[r.String()]; err != nil {
			why = err.Error()
		}
		text += fmt.Sprintf("\n  %s: %s", r, why)
	}
	return errors.New(text)
}

// leaks returns an error that lists the resources that the purge had to delete. Those that AWS was already deleting do not count.
func (p *purge) leaks() error {
	if len(p.deleted) == 0 {
		return nil
	}
	return fmt.Errorf("%s leaked %d resources, which the purge had to delete:\n  %s",
		p.cluster, len(p.deleted), strings.Join(slices.Sorted(maps.Keys(p.deleted)), "\n  "))
}

// deleteAll deletes the cluster's resources of one type, and reports whether they are gone. The caller passes false for waitForBlocked if a resource of an
// earlier type is stuck, because it may block this type permanently. deleteAll then gives up after a few tries, and waits only for the resources that AWS is
// already deleting.
func (p *purge) deleteAll(ctx context.Context, t resourceType, waitForBlocked bool) (cleared bool, err error) {
	const triesWhenBlocked = 3
	tries := 0
	p.repeat(func() bool {
		var found []resource
		found, err = p.list(ctx, t)
		left := withVerdict(p.relevant(found), toDelete)
		cleared = len(left) == 0 && err == nil
		again := false
		tries++
		for _, r := range left {
			worthChecking := p.remove(ctx, r)
			if worthChecking && (waitForBlocked || r.deleting || tries < triesWhenBlocked) {
				again = true
			}
		}
		return again
	})
	return cleared, err
}

// remove tries to delete a resource, and reports whether it is worth checking again.
func (p *purge) remove(ctx context.Context, r resource) bool {
	key := r.String()
	if r.deleting || p.deleted[key] {
		return true
	}
	if last := p.lastErrors[key]; last != nil && !isTransient(last) {
		return false
	}
	err := r.remove(ctx)
	p.lastErrors[key] = err
	if err == nil {
		p.deleted[key] = true
		fmt.Fprintf(p.out, "deleted %s\n", r)
	}
	// Check again even after a permanent error, because releasing an address that is already gone gives AuthFailure.
	return true
}

// discover lists all resources that concern the cluster, and recomputes which of them are used by someone else.
func (p *purge) discover(ctx context.Context) ([]resource, error) {
	listed, err := p.list(ctx, p.resourceTypes...)
	if err != nil {
		return nil, err
	}
	if err := p.findSharedVPCs(ctx, listed); err != nil {
		return nil, err
	}
	p.findMistaggedBalancers(listed)
	return p.relevant(listed), nil
}

// relevant marks the resources that are in shared use, and drops the foreign ones.
func (p *purge) relevant(listed []resource) (found []resource) {
	for _, r := range listed {
		if why := p.sharedReason(r); why != "" {
			r.verdict, r.why = sharedUse, why
		}
		if r.verdict != foreign {
			found = append(found, r)
		}
	}
	return found
}

// list lists and classifies resources. It checks their tags itself, because a server may ignore a filter.
func (p *purge) list(ctx context.Context, resourceTypes ...resourceType) (found []resource, err error) {
	for _, t := range resourceTypes {
		var listed []resource
		p.repeat(func() bool {
			listed, err = t.list(ctx)
			return isTransient(err)
		})
		if err != nil {
			return nil, fmt.Errorf("cannot list each %s: %w", t.name, err)
		}
		slices.SortFunc(listed, func(a, b resource) int { return strings.Compare(a.id, b.id) })
		for _, r := range slices.CompactFunc(listed, func(a, b resource) bool { return a.id == b.id }) {
			r.typeName, r.sharing = t.name, t.sharing
			r.verdict = p.cluster.classify(r.tags, t.name == volume)
			r.why = p.cluster.explain(r.verdict, r.tags)
			found = append(found, r)
		}
	}
	return found, nil
}

// repeat calls the function with growing pauses, until it returns false or the pauses add up to the timeout.
func (p *purge) repeat(again func() bool) {
	var waited time.Duration
	for tries := 0; again() && waited < p.timeout; tries++ {
		pause := backoff(p.pause, tries)
		p.sleep(pause)
		waited += pause
	}
}

func backoff(first time.Duration, tries int) time.Duration { return first << min(tries, 3) }

func withVerdict(resources []resource, verdicts ...verdict) []resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r resource) bool { return !slices.Contains(verdicts, r.verdict) })
}

// isTransient reports whether an error means throttling, a resource that is still in use, or one that was deleted after it was listed.
func isTransient(err error) bool {
	code := codeOf(err)
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	return throttled || isNotFound(err) || strings.HasSuffix(code, "InUse") ||
		slices.Contains([]string{"DependencyViolation", "IncorrectState", "IncorrectInstanceState", "Gateway.NotAttached"}, code)
}

func isNotFound(err error) bool { return strings.HasSuffix(codeOf(err), "NotFound") }

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}
