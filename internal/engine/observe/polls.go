package observe

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Polls feeds a cache with objects that cannot be watched, such as metrics. It is safe for concurrent use.
type Polls struct {
	cache *Cache

	mu      sync.Mutex
	sources []*source
	// seen has the objects that are in the cache now.
	seen map[types.UID]*kube.Object
}

// Read returns the current objects of a scope. Each needs a UID that stays the same from one call to the next.
type Read func(ctx context.Context) ([]*kube.Object, error)

type source struct {
	scope   kube.Scope
	query   string
	read    Read
	objects []*kube.Object
	// isActive is set until the end of the step that has added the source. isKept is set if it must be read in later steps too.
	isActive, isKept bool
}

// NewPolls returns polls that have no source yet.
func NewPolls(cache *Cache) *Polls { return &Polls{cache: cache} }

// Add makes Refresh read a scope, until EndStep is called. It returns an error if that scope is already read with another query, because a pattern
// could not tell the two results apart.
func (p *Polls) Add(scope kube.Scope, query string, read Read) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.sources, func(s *source) bool { return s.scope == scope }); i >= 0 {
		if p.sources[i].query != query {
			return errors.New("this step, or an earlier one with neverExists, reads the same object with another query")
		}
		p.sources[i].isActive = true
		return nil
	}
	p.sources = append(p.sources, &source{scope: scope, query: query, read: read, isActive: true})
	return nil
}

// Keep makes the sources of the current step outlast it.
func (p *Polls) Keep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sources {
		s.isKept = s.isKept || s.isActive
	}
}

// Reactivate makes the wanted sources of earlier steps count as those of the current step, so that Refresh returns their errors.
func (p *Polls) Reactivate(wanted func(kube.Scope) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sources {
		s.isActive = s.isActive || wanted(s.scope)
	}
}

// Has reports whether a kind is polled. Without a kind, it reports whether any is.
func (p *Polls) Has(kinds ...kube.Kind) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.sources, func(s *source) bool { return len(kinds) == 0 || slices.Contains(kinds, s.scope.Kind) })
}

// Refresh reads all sources. It calls retry for those of the current step, and returns their first error.
// It ignores the error of a source from an earlier step, because a later step may have stopped its server on purpose.
func (p *Polls) Refresh(ctx context.Context, retry func(try func() error) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sources {
		read := func() (err error) {
			s.objects, err = s.read(ctx)
			return err
		}
		if !s.isActive {
			_ = read()
		} else if err := retry(read); err != nil {
			return err
		}
	}
	p.publish()
	return nil
}

// EndStep removes the sources that are not kept, and takes their objects out of the cache, where they would grow stale.
func (p *Polls) EndStep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources = slices.DeleteFunc(p.sources, func(s *source) bool { return !s.isKept })
	for _, s := range p.sources {
		s.isActive = false
	}
	p.publish()
}

// Close removes all sources.
func (p *Polls) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources = nil
	p.publish()
}

// publish passes the differences since the last call to the cache. The caller holds the lock.
func (p *Polls) publish() {
	var changes []kube.Change
	current := map[types.UID]*kube.Object{}
	for _, s := range p.sources {
		for _, object := range s.objects {
			if old := p.seen[object.GetUID()]; current[object.GetUID()] == nil && (old == nil || !reflect.DeepEqual(old.Object, object.Object)) {
				changes = append(changes, kube.Change{Object: object})
			}
			current[object.GetUID()] = object
		}
	}
	for uid, object := range p.seen {
		if current[uid] == nil {
			changes = append(changes, kube.Change{Object: object, Deleted: true})
		}
	}
	p.seen = current
	p.cache.onSnapshot(changes)
}
