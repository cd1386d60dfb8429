package run

import (
	"context"
	"fmt"
	"io"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
)

// Sweep removes what dead runs left on the cluster, and restores what they changed. It prints a line for each object.
func Sweep(ctx context.Context, o Options, out io.Writer) error {
	setup, err := Configure(o)
	if err != nil {
		return err
	}
	prefixes := map[cluster.SweepAction]string{cluster.SweepRemoves: "left behind:", cluster.SweepRestores: "left behind:", cluster.SweepKeeps: "kept:"}
	summary := "%d leftovers removed or restored, and %d kept\n"
	if o.DryRun {
		prefixes = map[cluster.SweepAction]string{cluster.SweepRemoves: "would remove:", cluster.SweepRestores: "would restore:", cluster.SweepKeeps: "would keep:"}
		summary = "%d leftovers would be removed or restored, and %d kept; this dry run changed nothing\n"
	}
	counts := map[cluster.SweepAction]int{}
	report := func(action cluster.SweepAction, text string) {
		counts[action]++
		fmt.Fprintln(out, prefixes[action], text)
	}
	if kind, ok := setup.target(setup.Config, nil, nil).(cluster.Kind); ok {
		err = kind.Sweep(func(text string) { report(cluster.SweepRemoves, text) })
	} else {
		err = setup.Existing().Sweep(ctx, report)
	}
	if err == nil {
		fmt.Fprintf(out, summary, counts[cluster.SweepRemoves]+counts[cluster.SweepRestores], counts[cluster.SweepKeeps])
	}
	return err
}
