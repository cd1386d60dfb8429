package stale

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
)

const (
	// lag is how long events are held back. It covers a few of the one-second cycles and batches that controllers use.
	// A virtual clock also lets the cluster come to rest before the time is over.
	lag = 3 * time.Second
	// recovery is how long a controller gets afterwards. Its retries may have backed off for as long as the lag.
	recovery = lag
	// maxRequests ends the lag early, because a controller that retries without a pause would keep a virtual clock from moving.
	maxRequests = 500
	// firstRelist is the longest that client-go waits before it lists again. That time doubles with each expired watch, until BackoffReset has passed.
	firstRelist = 1600 * time.Millisecond
	// BackoffReset is the time after which client-go has forgotten an expired watch. A controller that has not watched again by then never will.
	BackoffReset = 2 * time.Minute
)

// ignoredResources have no points. Their changes are periodic, or no controller acts on them.
var ignoredResources = []string{"events", "events.events.k8s.io", "leases.coordination.k8s.io"}

// View is what a component sees of the cluster during one run of a scenario.
type View struct {
	// Name is a component, or one controller as NAME/DEPLOYMENT.
	Name string
	// At is the point from which events are held back. It is zero in a run that only records the events.
	At Point
	// IsControl is set for a run that has the same pauses, but gets all events in time. If that fails too, the scenario cannot bear the pauses.
	IsControl bool
	// Lasting has the numbers of the expect steps that are still true before the next step acts. The run that records fills it.
	Lasting sets.Set[int]

	mu sync.Mutex
	// ctx is the scenario's context, which has the cluster's clock. It is nil before the first step, and after Close.
	ctx    context.Context
	step   string
	points []Point
	// counted has the changes so far. Several watches can show the same change.
	counted sets.Set[event]
	// episode is nil until the point is reached.
	episode *episode
}

// event is one change of an object.
type event struct {
	verb, resource, name, version string
}

// episode is the time from the point until the controller has recovered.
type episode struct {
	object string
	// released is closed when the lag is over, and recovered when the episode is.
	released, recovered chan struct{}
	endLag, abandon     context.CancelFunc
	requests            int
	// waiting counts the watches that are held, or have expired and were not started again. rewatched is called once there are none after the lag.
	waiting   int
	rewatched context.CancelFunc
}

// BeginStep is called before each step that acts. A nil View does nothing.
func (v *View) BeginStep(ctx context.Context, label string) {
	if v == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ctx, v.step = ctx, label
}

// Close ends the counting and delivers all that is held, so that teardown is not disturbed.
func (v *View) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ctx = nil
	if v.episode != nil {
		v.episode.abandon()
	}
}

// Points returns two points for each event so far, in order: one that delays it, and one that lets its watch expire.
func (v *View) Points() (points []Point) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, point := range v.points {
		relist := point
		relist.Relists = true
		points = append(points, point, relist)
	}
	return points
}

// Hit describes what happened at v.At, and reports whether that point was reached. A nil View never reaches it.
func (v *View) Hit() (_ string, reached bool) {
	if v == nil {
		return "", false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.episode == nil {
		return "", false
	}
	events := fmt.Sprintf("the events of %s from the %s of %s after step %s", v.At.Resource, v.At.Verb, v.episode.object, v.At.Step)
	if v.At.Relists {
		return fmt.Sprintf("%s missed %s, and had to list again", v.Name, events), true
	}
	return fmt.Sprintf("%s got %s late", v.Name, events), true
}

// IsBehind reports whether the point has been reached, and the controller has not yet had the time to recover. A nil View is never behind.
func (v *View) IsBehind() bool {
	if v == nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.episode != nil && !isClosed(v.episode.recovered)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// noteRequest is called for each request of the controller. watched is its resource if it starts a watch, and otherwise empty.
func (v *View) noteRequest(watched string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	e := v.episode
	if e == nil {
		return
	}
	if e.requests++; e.requests >= maxRequests {
		e.endLag()
	}
	if watched == v.At.Resource && isClosed(e.released) {
		if e.waiting--; e.waiting <= 0 {
			e.rewatched()
		}
	}
}

// deliver returns once the controller may get an event, or its request has ended. It returns false if the watch must expire instead.
// A bookmark has no verb. It is no point, but it is held too, because the controller would otherwise resume its watch after the held events.
func (v *View) deliver(request context.Context, change event) bool {
	e := v.hold(change)
	if e == nil {
		return true
	}
	select {
	case <-e.released:
	case <-request.Done():
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	expires := v.At.Relists && v.ctx != nil && request.Err() == nil
	if !expires {
		e.waiting--
	}
	return !expires
}

// hold counts an event, and returns the episode if the event must wait.
func (v *View) hold(change event) *episode {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ctx == nil || slices.Contains(ignoredResources, change.resource) {
		return nil
	}
	if change.verb != "" && !v.counted.Has(change) {
		if point := v.count(change); point == v.At {
			v.begin(change.name)
		}
	}
	if e := v.episode; e != nil && change.resource == v.At.Resource && !v.IsControl && !isClosed(e.released) {
		e.waiting++
		return e
	}
	return nil
}

// count records an event, and returns its point in the variant of v.At.
func (v *View) count(change event) Point {
	if v.counted == nil {
		v.counted = sets.New[event]()
	}
	v.counted.Insert(change)
	point := Point{Step: v.step, Verb: change.verb, Resource: change.resource, Number: 1}
	for _, earlier := range v.points {
		if earlier.Step == point.Step && earlier.Verb == point.Verb && earlier.Resource == point.Resource {
			point.Number++
		}
	}
	v.points = append(v.points, point)
	point.Relists = v.At.Relists
	return point
}

func (v *View) begin(object string) {
	e := &episode{object: object, released: make(chan struct{}), recovered: make(chan struct{})}
	var whole, lagging, relisting context.Context
	whole, e.abandon = context.WithCancel(v.ctx)
	lagging, e.endLag = context.WithCancel(whole)
	relisting, e.rewatched = context.WithCancel(whole)
	v.episode = e
	go func() {
		defer close(e.recovered)
		sleep(lagging, lag)
		close(e.released)
		switch {
		case v.At.Relists && v.IsControl:
			sleep(whole, firstRelist)
		case v.At.Relists:
			sleep(relisting, BackoffReset)
		}
		sleep(whole, recovery)
	}()
}

// sleep returns after exactly this time on the context's clock, or when the context ends.
func sleep(ctx context.Context, length time.Duration) {
	over, stop := clock.At(ctx, clock.Now(ctx).Add(length))
	defer stop()
	select {
	case <-over:
	case <-ctx.Done():
	}
}
