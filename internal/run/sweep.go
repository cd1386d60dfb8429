package run

import (
	"context"
	"fmt"
	"io"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
)

func (p *Plan) sweep(out io.Writer) (err error) {
	ctx, stop := Interruptible(context.Background())
	defer stop()
	p.DryRun = p.flags.other("dry-run") == "true"
	prefixes := map[cluster.SweepAction]string{cluster.SweepRemoves: "left behind:", cluster.SweepRestores: "left behind:", cluster.SweepKeeps: "kept:"}
	summary := "%d leftovers removed or restored, and %d kept\n"
	if p.DryRun {
		prefixes = map[cluster.SweepAction]string{cluster.SweepRemoves: "would remove:", cluster.SweepRestores: "would restore:", cluster.SweepKeeps: "would keep:"}
		summary = "%d leftovers would be removed or restored, and %d kept; this dry run changed nothing\n"
	}
	counts := map[cluster.SweepAction]int{}
	report := func(action cluster.SweepAction, text string) {
		counts[action]++
		fmt.Fprintln(out, prefixes[action], text)
	}
	if kind, ok := p.target(nil).(cluster.Kind); ok {
		err = kind.Sweep(func(text string) { report(cluster.SweepRemoves, text) })
	} else {
		err = p.Existing().Sweep(ctx, report)
	}
	if err == nil {
		fmt.Fprintf(out, summary, counts[cluster.SweepRemoves]+counts[cluster.SweepRestores], counts[cluster.SweepKeeps])
	}
	return err
}
