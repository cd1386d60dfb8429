// Package testconfig gives tests the configuration that a run has with the built-in components.
package testconfig

import (
	"os"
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

// Setup returns the setup of a run with the components in a folder. Each of real is a value of --real.
func Setup(t testing.TB, dir string, real ...string) *run.Setup {
	t.Helper()
	root, err := os.Getwd()
	require.NoError(t, err)
	setup, err := run.Configure(run.Options{Root: root, Scenarios: []string{dir}, Real: real, Artifacts: t.TempDir(), Secrets: &redact.Secrets{}})
	require.NoError(t, err)
	return setup
}

// Options returns the engine's options for a configuration. The evidence goes to a temporary folder.
func Options(t testing.TB, config cluster.Config) engine.Options {
	return engine.Options{RunID: config.Run, Profile: config.Profile, Components: config.Components, Hooks: config.Hooks, Artifacts: t.TempDir()}
}
