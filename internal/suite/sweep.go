package suite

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
	count := 0
	say := func(leftover string) {
		count++
		fmt.Fprintln(out, "left behind:", leftover)
	}
	if kind, ok := p.target(nil).(cluster.Kind); ok {
		err = kind.Sweep(say)
	} else {
		err = p.Existing().Sweep(ctx, say)
	}
	if err == nil {
		fmt.Fprintf(out, "%d leftovers removed or restored\n", count)
	}
	return err
}
