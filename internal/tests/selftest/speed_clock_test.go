package selftest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// forEachStack runs a benchmark for each real scheduler, once its program is built. SEATRIAL_YUNIKORN names YuniKorn's program.
func forEachStack(b *testing.B, measure func(b *testing.B, name, dir string, flags []string)) {
	requireVirtualClock(b)
	for _, stack := range []struct{ name, program, profile string }{
		{"kueue", "kueue", "kueue-v0.19.2.yaml"}, {"mcad", "mcad", "mcad-v1.40.0.yaml"}, {"yunikorn", "yunikorn=" + os.Getenv("SEATRIAL_YUNIKORN"), "yunikorn-1.9.0.yaml"},
	} {
		b.Run(stack.name, func(b *testing.B) {
			if strings.HasSuffix(stack.program, "=") {
				b.Skip("SEATRIAL_YUNIKORN does not name a program")
			}
			dir, flags := b.TempDir(), []string{"--real", stack.program, "--config", testdata(b, "profiles/"+stack.profile)}
			building := startInBackground(b, dir, append([]string{"up"}, flags...)...)
			building.waitFor(b, "KUBECONFIG")
			building.interrupt()
			measure(b, stack.name, dir, flags)
		})
	}
}

// BenchmarkScenariosOnBothClocks runs a stack's scenarios. The virtual clock runs only those that the wall clock has not skipped.
func BenchmarkScenariosOnBothClocks(b *testing.B) {
	forEachStack(b, func(b *testing.B, name, dir string, flags []string) {
		args := append([]string{"run", "--run", "^" + name + "$", "--skip-labels", "kueue=v0.19"}, flags...)
		// This builds the earlier release, which an upgrade starts.
		_, _ = run(b, dir, append(args, "--run", "^"+name+"$/upgrade")...)
		var virtual, wall time.Duration
		for b.Loop() {
			wall += timed(func() { exitsWith(b, 0, dir, append(args, "--clock=wall")...) })
			skipped := []string{"none"}
			for _, result := range readReport(b, dir).Scenarios {
				if strings.Contains(result.Reason, "needs a virtual clock") {
					skipped = append(skipped, regexp.QuoteMeta(strings.TrimPrefix(result.Name, name+"/")))
				}
			}
			virtual += timed(func() {
				exitsWith(b, 0, dir, append(args, "--clock=virtual", "--skip", fmt.Sprintf("%s/^(%s)$", name, strings.Join(skipped, "|")))...)
			})
		}
		written := readReport(b, dir)
		b.ReportMetric(float64(len(written.Scenarios)-written.Count(report.Skipped)), "runs")
		reportRatio(b, virtual, "wall", wall)
	})
}

// BenchmarkExplorerOnBothClocks plays the same histories on both clocks: the first batch of each seed, until there are at least five.
// A budget would not do, because the faster clock would reach later batches, whose histories are longer.
func BenchmarkExplorerOnBothClocks(b *testing.B) {
	forEachStack(b, func(b *testing.B, name, dir string, flags []string) {
		play := func(choice string) (histories, minutes float64) {
			for seed := 1; histories < 5; seed++ {
				exploring := startInBackground(b, dir, append([]string{"explore", name, "--seed", strconv.Itoa(seed), "--budget=1ms", "--clock", choice}, flags...)...)
				// Do not wait while a finding is shrunk, because that does not count towards the time.
				exploring.waitFor(b, "histories have been checked")
				exploring.interrupt()
				found := regexp.MustCompile(`(\d+) histories with .* That is ([\d.]+) histories a minute`).FindStringSubmatch(exploring.seen.String())
				require.NotNil(b, found, exploring.seen.String())
				var played, rate float64
				_, err := fmt.Sscan(found[1]+" "+found[2], &played, &rate)
				require.NoError(b, err)
				histories, minutes = histories+played, minutes+played/rate
			}
			return histories, minutes
		}
		var histories, virtual, wall float64
		for b.Loop() {
			played, onWall := play("wall")
			_, onVirtual := play("virtual")
			histories, wall, virtual = histories+played, wall+onWall, virtual+onVirtual
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(histories/virtual, "histories/min")
		b.ReportMetric(histories/wall, "wall-histories/min")
		b.ReportMetric(wall/virtual, "x-wall")
	})
}
