package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMakeReadsThePurgeVariablesOnlyFromItsCommandLine(t *testing.T) {
	// A fake go command, which only prints its arguments.
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\nshift 4\necho \"$@\"\n"), 0o700))
	for name, test := range map[string]struct {
		env, args []string
		// want is empty if make must fail.
		want string
	}{
		"a plan":                      {args: []string{"CLUSTER_NAME=a"}, want: "--cluster-name=a"},
		"a purge":                     {args: []string{"CLUSTER_NAME=a", "CONFIRM=yes"}, want: "--cluster-name=a --confirm"},
		"CONFIRM in the environment":  {env: []string{"CONFIRM=yes"}, args: []string{"CLUSTER_NAME=a"}, want: "--cluster-name=a"},
		"make -e":                     {env: []string{"CONFIRM=yes"}, args: []string{"-e", "CLUSTER_NAME=a"}, want: "--cluster-name=a"},
		"a name in the environment":   {env: []string{"CLUSTER_NAME=a"}, args: []string{"CONFIRM=yes"}},
		"a name that is not expanded": {args: []string{"CLUSTER_NAME=a$(SEEDS)"}, want: "--cluster-name=a$(SEEDS)"},
	} {
		t.Run(name, func(t *testing.T) {
			command := exec.Command("make", append([]string{"--silent", "--directory=../..", "aws-purge"}, test.args...)...)
			command.Env = append([]string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}, test.env...)
			out, err := command.CombinedOutput()
			if test.want == "" {
				assert.Error(t, err)
				assert.Contains(t, string(out), "name the cluster on make's command line")
				return
			}
			require.NoError(t, err, string(out))
			assert.Equal(t, test.want, strings.TrimSpace(string(out)))
		})
	}
}
