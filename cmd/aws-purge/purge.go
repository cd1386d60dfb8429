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

// kind is one type of resource.
type kind struct {
	name    string
	sharing sharing
	// list returns at least those that have one of the cluster's tags, and none that is gone for good.
	list func(context.Context) ([]resource, error)
}

type resource struct {
	id   string
	tags tags
	// vpc holds it, if any does. uses has an instance's subnet and groups, an interface's groups,
	// a NAT gateway's addresses, or a classic balancer's instances.
	vpc  string
	uses []string
	// leaving is set while AWS is deleting it.
	leaving bool
	remove  func(context.Context) error

	kind    string
	sharing sharing
	verdict verdict
	// why is the reason that it stays.
	why string
}

func (r resource) String() string { return r.kind + " " + r.id }

type purge struct {
	// kinds are in the order of deletion.
	kinds           []kind
	instancesIn     func(vpc string) kind
	cluster         cluster
	out             io.Writer
	patience, pause time.Duration
	sleep           func(time.Duration)

	// refusals has the last error about each resource, and deleted those whose deletion AWS has accepted.
	refusals map[string]error
	deleted  map[string]bool
	// lent has the reason to spare each VPC or address, by its id, and strays the reason to report each balancer.
	lent, strays map[string]string
}

func (p *purge) run(ctx context.Context, confirmed bool) error {
	p.refusals, p.deleted, p.strays = map[string]error{}, map[string]bool{}, map[string]string{}
	found, err := p.survey(ctx)
	if err != nil {
		return err
	}
	for _, r := range found {
		if r.verdict == doomed {
			fmt.Fprintf(p.out, "delete  %s\n", r)
		} else {
			fmt.Fprintf(p.out, "keep    %s: %s\n", r, r.why)
		}
	}
	if planned := len(having(found, doomed)); !confirmed && planned > 0 {
		fmt.Fprintf(p.out, "nothing was deleted; --confirm deletes these %d\n", planned)
		return nil
	}
	// A controller that still runs may create more meanwhile, and listings lag.
	const rounds = 3
	for round, stuck := 0, false; round < rounds && !stuck && len(having(found, doomed)) > 0; round++ {
		for _, k := range p.kinds {
			cleared, err := p.clear(ctx, k, !stuck)
			if err != nil {
				fmt.Fprintln(p.out, err)
			}
			stuck = stuck || !cleared
		}
		if found, err = p.survey(ctx); err != nil {
			return err
		}
	}
	return p.conclude(having(found, doomed, contested, entangled))
}

// conclude goes by what is still listed, and not by what the deletions answered.
func (p *purge) conclude(left []resource) error {
	if len(left) == 0 {
		fmt.Fprintf(p.out, "nothing that %s owns is left\n", p.cluster)
		return nil
	}
	text := fmt.Sprintf("%d resources of %s remain:", len(left), p.cluster)
	for _, r := range left {
		why := "it is still listed"
		if r.verdict != doomed {
			why = r.why
		} else if err := p.refusals[r.String()]; err != nil {
			why = err.Error()
		}
		text += fmt.Sprintf("\n  %s: %s", r, why)
	}
	return errors.New(text)
}

// leaks lists what the run had to delete. What AWS was deleting already is no leak.
func (p *purge) leaks() error {
	if len(p.deleted) == 0 {
		return nil
	}
	return fmt.Errorf("%s leaked %d resources, which the purge had to delete:\n  %s",
		p.cluster, len(p.deleted), strings.Join(slices.Sorted(maps.Keys(p.deleted)), "\n  "))
}

// clear deletes the cluster's resources of a kind, and reports whether they are gone.
// Behind something that stays, it waits for what is leaving, but not for what that may hold.
func (p *purge) clear(ctx context.Context, k kind, patient bool) (cleared bool, err error) {
	const triesWhenImpatient = 3
	tries := 0
	p.repeat(func() bool {
		var found []resource
		found, err = p.list(ctx, k)
		left := having(p.sift(found), doomed)
		cleared = len(left) == 0 && err == nil
		hope := false
		tries++
		for _, r := range left {
			hope = p.remove(ctx, r) && (patient || r.leaving || tries < triesWhenImpatient) || hope
		}
		return hope
	})
	return cleared, err
}

// remove reports whether the resource may yet go.
func (p *purge) remove(ctx context.Context, r resource) bool {
	key := r.String()
	if last := p.refusals[key]; r.leaving || p.deleted[key] || last != nil && !isTransient(last) {
		return r.leaving || p.deleted[key]
	}
	err := r.remove(ctx)
	if p.refusals[key] = err; err == nil {
		p.deleted[key] = true
		fmt.Fprintf(p.out, "deleted %s\n", r)
	}
	// Even a refusal earns another look: releasing an address that is gone gives AuthFailure.
	return true
}

// survey lists everything that concerns the cluster, and looks afresh at what other clusters need of it.
func (p *purge) survey(ctx context.Context) ([]resource, error) {
	listed, err := p.list(ctx, p.kinds...)
	if err != nil {
		return nil, err
	}
	if err := p.noteLoans(ctx, listed); err != nil {
		return nil, err
	}
	p.noteStrays(listed)
	return p.sift(listed), nil
}

// sift spares what is entangled, and drops what is foreign.
func (p *purge) sift(listed []resource) (found []resource) {
	for _, r := range listed {
		if why := p.entanglement(r); why != "" {
			r.verdict, r.why = entangled, why
		}
		if r.verdict != foreign {
			found = append(found, r)
		}
	}
	return found
}

// list judges the tags itself, because a server may ignore a filter.
func (p *purge) list(ctx context.Context, kinds ...kind) (found []resource, err error) {
	for _, k := range kinds {
		var listed []resource
		p.repeat(func() bool {
			listed, err = k.list(ctx)
			return isTransient(err)
		})
		if err != nil {
			return nil, fmt.Errorf("cannot list each %s: %w", k.name, err)
		}
		slices.SortFunc(listed, func(a, b resource) int { return strings.Compare(a.id, b.id) })
		for _, r := range slices.CompactFunc(listed, func(a, b resource) bool { return a.id == b.id }) {
			r.kind, r.sharing, r.verdict = k.name, k.sharing, p.cluster.judge(r.tags, k.name == volume)
			r.why = p.cluster.explain(r.verdict, r.tags)
			found = append(found, r)
		}
	}
	return found, nil
}

// repeat calls again with growing pauses, until it returns false or the patience is spent.
func (p *purge) repeat(again func() bool) {
	var waited time.Duration
	for tries := 0; again() && waited < p.patience; tries++ {
		pause := backoff(p.pause, tries)
		p.sleep(pause)
		waited += pause
	}
}

func backoff(first time.Duration, tries int) time.Duration { return first << min(tries, 3) }

func having(resources []resource, verdicts ...verdict) []resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r resource) bool { return !slices.Contains(verdicts, r.verdict) })
}

// isTransient is true of throttling, of something that is still in use, and of something that went since it was listed.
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
