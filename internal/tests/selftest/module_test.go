package selftest

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// inUsersModule copies testdata/downstream and e2e's example into a module outside the checkout, which gets Seatrial from a local git URL.
// It returns the module's folder, and a function that runs a script.
func inUsersModule(t *testing.T) (user string, shell func(dir, script string) string) {
	origin, user, version := t.TempDir(), t.TempDir(), ""
	shell = func(dir, script string) string {
		const module = "github.com/seatrial-k8s/seatrial"
		command := exec.Command("sh", "-ec", script)
		command.Dir, command.Env = dir, append(os.Environ(),
			"ORIGIN="+origin, "USERS="+user, "VERSION="+version, "MODULE="+module, "GOPRIVATE="+module, "GONOSUMDB=*", "GOFLAGS=-mod=mod -modcacherw", "GOWORK=off",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module, "GIT_ALLOW_PROTOCOL=file")
		out, err := command.CombinedOutput()
		require.NoError(t, err, string(out))
		return string(out)
	}
	shell("../../..", `cp -R go.mod go.sum cmd e2e fixtures internal "$ORIGIN"; cp -R testdata/downstream/. "$USERS"
		sed 's/^package e2e_test/package platform/' e2e/example_test.go >"$USERS/example_test.go"
		echo 'func init() { suite.Features = append(suite.Features, quota) }' >>"$USERS/example_test.go"`)
	// Go caches a version forever, so the version is derived from the content.
	version = "v0.0.1-t" + shell(origin, `git init -q; git add .; git write-tree`)[:12]
	shell(origin, `git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm all; git update-ref "refs/tags/$VERSION" HEAD`)
	t.Cleanup(func() { shell(user, `rm -rf "$(go env GOMODCACHE)/$MODULE@$VERSION"`) })
	shell(user, `go mod init example.com/platform; go get "$MODULE/e2e@$VERSION"`)
	return user, shell
}

func statusesOf(r report.Report) (statuses []string) {
	for _, s := range r.Scenarios {
		statuses = append(statuses, s.Name+" "+string(s.Status))
	}
	return statuses
}

func TestTheSuiteAndTheCommandComeFromAGitURL(t *testing.T) {
	user, shell := inUsersModule(t)
	shell(user, `go test -vet=off -run 'TestScenarios/kueue/mnist$|TestScenarios/(widget|platform)' .`)
	assert.Equal(t, []string{"kueue/mnist passed", "platform/quota passed", "platform/widget-grows passed", "widget passed"}, statusesOf(readReport(t, user)))

	shell(user, `! go test -vet=off -run TestScenarios/platform/quota . -args --fault=kueue/ignore-quota`)
	assert.Contains(t, readReport(t, user).Scenarios[0].Reason, "step 2 (the second waits, also after a restart): at example_test.go:")

	assert.Contains(t, shell(user, `go test -vet=off -v -run TestScenarios/platform/quota . -args --faults`), "1 of 1 claims hold")

	installed := shell(t.TempDir(), `GOFLAGS=-modcacherw GOBIN="$PWD/bin" go install "$MODULE/cmd/seatrial@$VERSION"; bin/seatrial version; bin/seatrial list`)
	assert.Contains(t, installed, "seatrial v0.0.1-t")
}

func TestAFeatureFromAGitURLRunsOnRealKueue(t *testing.T) {
	needsRealKueue(t)
	user, shell := inUsersModule(t)
	shell(user, `go test -vet=off -timeout=30m -run TestScenarios/platform . -args --real=all`)
	result := readReport(t, user)
	assert.Equal(t, []string{"platform/quota passed", "platform/widget-grows passed"}, statusesOf(result))
	require.Len(t, result.Clusters, 1)
	assert.True(t, slices.ContainsFunc(result.Clusters[0].Components, func(c report.Component) bool { return c.Name == "kueue" && !c.Fake }), result.Clusters)
}
