package frontend

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestAShellReadsACommandAsTheOptionsThatItCameFrom(t *testing.T) {
	samples := []string{"true", "7", "1m30s", "1/2", "wall", "create:pods:1:lost", "2:create:pods:1:relist", "a=b,c=d", `it's "$HOME" *`}
	dialect := Dialect{Begin: func(*run.Options) []string { return []string{"printf", `%s\n`, "program"} }}
	testkit.Check(t, func(t *rapid.T) {
		in, again := New(nil, "", dialect), New(nil, "", dialect)
		flags := map[string]*pflag.Flag{}
		in.Flags.VisitAll(func(f *pflag.Flag) { flags[f.Name] = f })
		// A --set that may be a secret is read from a variable.
		delete(flags, "set")
		for _, name := range rapid.SliceOf(rapid.SampledFrom(slices.Sorted(maps.Keys(flags)))).Draw(t, "flags") {
			// Each flag takes the first sample that has its syntax.
			require.True(t, slices.ContainsFunc(rapid.Permutation(samples).Draw(t, name), func(value string) bool { return flags[name].Value.Set(value) == nil }))
		}
		words, err := exec.Command("sh", "-c", in.command(in.Options)).Output()
		require.NoError(t, err)
		require.NoError(t, again.Flags.Parse(strings.Split(strings.TrimSuffix(string(words), "\n"), "\n")[1:]))
		for name, f := range flags {
			assert.Equal(t, valuesOf(f), valuesOf(again.Flags.Lookup(name)), name)
		}
	})
}
