package checker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// blame is an obstacle, and the queues that it keeps from their shares.
type blame struct {
	volcano.Obstacle
	queues []string
}

// explainReclaims finds out why queues do not take their shares back. It removes obstacles from the real Volcano until the share comes back,
// and blames those that cannot be left in. It looks at each queue's first such resource.
func (m *measurement) explainReclaims(ctx context.Context) error {
	var blames []*blame
	explained := map[*row]bool{}
	for _, name := range m.resources {
		for _, r := range m.runnable() {
			result := r.reclaims[name]
			if result == nil || result.verdict == check.Yes || result.verdict == check.NotLent || explained[r] && result.verdict != inSmallJobs {
				continue
			}
			progress.Say("finding out why %s does not take its share of %s back", r.Name, name)
			if result.verdict == inSmallJobs {
				// Volcano chooses victims in a random order, so a gang gets a second try before anything is blamed.
				if works, err := m.tryWithout(ctx, r, name, nil); err != nil {
					return err
				} else if works {
					result.verdict = check.Yes
					continue
				}
			}
			causes, err := m.findCauses(ctx, r, name)
			if err != nil {
				return err
			}
			if len(causes) == 0 {
				m.WarnOnce(check.FindingID("takes-back", r.Name), r.source.Pos,
					"the %s does not take its share of %s back as one gang while the others borrow it, and no change that was tried has helped%s", r.source, name, m.quote(result.refused))
			}
			explained[r] = true
			for _, cause := range causes {
				if !slices.ContainsFunc(blames, func(b *blame) bool { return b.ID == cause.ID }) {
					blames = append(blames, &blame{Obstacle: cause})
				}
				b := lists.Find(blames, func(b *blame) bool { return b.ID == cause.ID })
				b.queues = lists.Unique(append(b.queues, r.Name))
			}
		}
		if err := m.prober.Remove(ctx, m.prober.Live(probe.Any)...); err != nil {
			return err
		}
	}
	for _, b := range blames {
		at, who := m.configAt(b.Field), fmt.Sprintf("the Queue %s does not take its share back", b.queues[0])
		if b.Queue != nil {
			at = m.sources[b.Queue].At(b.Field)
		}
		if len(b.queues) > 1 {
			who = fmt.Sprintf("the Queues %s do not take their shares back", strings.Join(b.queues, ", "))
		}
		m.Warnf(check.FindingID("takes-back", b.ID), at, "%s, because %s", who, b.Cause)
	}
	return nil
}

// findCauses returns obstacles that must all go for a queue to take its share back. It returns none if removing all that the rules know does not help.
func (m *measurement) findCauses(ctx context.Context, r *row, name corev1.ResourceName) ([]volcano.Obstacle, error) {
	borrowers := lists.Filter(m.runnable(), func(other *row) bool { return other != r && other.borrowing[name] > other.share[name] })
	causes := m.rules.Obstacles(name, lists.Map(borrowers, func(other *row) *volcano.Queue { return other.Queue }))
	if len(causes) == 0 {
		return nil, nil
	}
	if works, err := m.tryWithout(ctx, r, name, causes); !works || err != nil {
		return nil, err
	}
	for i := len(causes) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(causes), i, i+1)
		if len(fewer) == 0 {
			break
		}
		works, err := m.tryWithout(ctx, r, name, fewer)
		if err != nil {
			return nil, err
		}
		if works {
			causes = fewer
		}
	}
	return causes, nil
}

// tryWithout reports whether a queue takes its share back once some obstacles are removed. It puts them back afterwards.
func (m *measurement) tryWithout(ctx context.Context, r *row, name corev1.ResourceName, obstacles []volcano.Obstacle) (works bool, _ error) {
	l, err := m.lend(ctx, r, name)
	if err != nil {
		return false, err
	}
	config := m.rules.Config.Copy()
	for _, obstacle := range obstacles {
		if obstacle.ChangeConfig != nil {
			obstacle.ChangeConfig(config)
		}
	}
	if err := m.change(ctx, config, obstacles, func(o volcano.Obstacle) map[string]any { return o.ChangeSpec }); err != nil {
		return false, err
	}
	refused, err := m.askBack(ctx, l)
	if err != nil {
		return false, err
	}
	works = refused == nil && m.missing(l) == 0
	return works, m.change(ctx, m.rules.Config, obstacles, func(o volcano.Obstacle) map[string]any { return o.RestoreSpec })
}

// change sets the scheduler's configuration, and patches the obstacles' queues.
func (m *measurement) change(ctx context.Context, config volcano.Config, obstacles []volcano.Obstacle, specOf func(volcano.Obstacle) map[string]any) error {
	session := m.prober.Session
	for _, obstacle := range obstacles {
		if obstacle.Queue == nil {
			continue
		}
		// If the webhook refuses the change, the obstacle stays, and so is not blamed.
		err := session.Patch(ctx, kube.NewObject(volcano.QueueKind, "", obstacle.Queue.Name), map[string]any{"spec": specOf(obstacle)})
		if err != nil && !kube.IsRefusal(err) {
			return err
		}
	}
	if err := m.reconfigure(ctx, config); err != nil {
		return err
	}
	return session.Sleep(ctx, m.Scheduler.CycleTime())
}
