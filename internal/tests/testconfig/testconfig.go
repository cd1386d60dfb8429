// Package testconfig gives tests the configuration that a run has with the built-in components.
package testconfig

import (
	"flag"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

var builtIn = sync.OnceValues(catalog.BuiltIn)

// Default returns the built-in components and their default profile, with these changes to its params.
func Default(t testing.TB, params map[string]any) cluster.Config {
	t.Helper()
	set, err := builtIn()
	require.NoError(t, err)
	p := set.DefaultProfile()
	p.Params = profile.Merge(p.Params, params)
	config, err := catalog.Resolve(set, p)
	require.NoError(t, err)
	config.Run = "t" + rand.String(5)
	return config
}

// Plan returns the plan of a command with these flags, and with --scenarios for a folder.
func Plan(t testing.TB, dir string, args ...string) *run.Plan {
	t.Helper()
	set := flag.NewFlagSet("seatrial", flag.ContinueOnError)
	flags := run.Register(set, &redact.Secrets{})
	require.NoError(t, set.Parse(append(args, "--scenarios="+dir)))
	require.NoError(t, flags.Finish())
	plan, err := run.Configure(flags, run.Inputs{})
	require.NoError(t, err)
	return plan
}

// Options returns the engine's options for a configuration. The evidence goes to a temporary folder.
func Options(t testing.TB, config cluster.Config) engine.Options {
	return engine.Options{RunID: config.Run, Profile: config.Profile, Components: config.Components, Hooks: config.Hooks, Artifacts: t.TempDir()}
}
