// Package record implements seatrial record. It watches a cluster's Workloads, and appends each job to a table when it ends. It never writes to the cluster.
package record

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// recorder is the observer of the Workloads. Its methods are called one at a time.
type recorder struct {
	table *Table
	fail  context.CancelCauseFunc
	// leftOut has the Workloads that have ended without running, and still exist.
	leftOut sets.Set[types.UID]
}

// Run records until the context ends, and then returns nil. It first appends the jobs that have ended already and are still in the cluster.
func Run(ctx context.Context, client *kube.Client, table *Table) error {
	kind, err := servedKind(client)
	if err != nil {
		return err
	}
	watching, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &recorder{table: table, fail: fail, leftOut: sets.New[types.UID]()}
	if err := kube.NewWatcher(watching, client, r).Sync(watching, kube.Scope{Kind: kind}); err != nil {
		fail(err)
	} else if watching.Err() == nil {
		progress.Say("recording to %s, which has %d jobs; Ctrl-C stops it", table.path, table.Len())
	}
	<-watching.Done()
	if err := context.Cause(watching); !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func servedKind(client *kube.Client) (kube.Kind, error) {
	kind := kueue.Workload
	for _, kind.Version = range []string{kind.Version, "v1beta1"} {
		if served, err := client.Serves(kind); served || err != nil {
			return kind, err
		}
	}
	return kind, errors.New("the cluster has no Workloads of Kueue, so there is nothing to record")
}

// OnChange appends a Workload that has finished, or that was deleted. Some work, such as a notebook, only ever ends in the second way.
func (r *recorder) OnChange(change kube.Change) {
	object := change.Object
	if change.Deleted {
		defer r.leftOut.Delete(object.GetUID())
	}
	if !change.Deleted && !kube.IsTrue(object, "Finished") || r.table.Has(object.GetUID()) || r.leftOut.Has(object.GetUID()) {
		return
	}
	var workload trace.Workload
	data, err := object.MarshalJSON()
	if err = cmp.Or(err, json.Unmarshal(data, &workload)); err != nil {
		r.fail(fmt.Errorf("%s: %w", kube.Describe(object), err))
		return
	}
	if !workload.HasRun() {
		r.leftOut.Insert(object.GetUID())
		progress.Say("%s has ended without running, so it has no duration and is left out", kube.Describe(object))
		return
	}
	end := workload.Finished()
	if deleted := object.GetDeletionTimestamp(); end.IsZero() && deleted != nil {
		end = deleted.Time
	} else if end.IsZero() {
		end = time.Now().Truncate(time.Second)
	}
	job, isExact := workload.Job(end)
	if !isExact {
		progress.Say("%s has pods of different sizes, and is recorded with equal pods that ask for the same total", kube.Describe(object))
	}
	if workload.HasEarlierRuns() {
		progress.Say("%s was evicted and ran again, and is recorded with the duration of its last run", kube.Describe(object))
	}
	if err := r.table.Append(object.GetUID(), job); err != nil {
		r.fail(err)
	}
}

// OnRelist says that jobs may be missing.
func (*recorder) OnRelist() {
	progress.Say("the watch has missed some changes; a job that began and was deleted in that time is missing")
}

// OnWatchError ends the recording.
func (r *recorder) OnWatchError(err error) { r.fail(err) }
