package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

const system = "kcm-system"

// realAWSScene has no client, so anything that it would create is a panic.
func realAWSScene(t *testing.T, keyID, secretKey string) *hook.Scene {
	t.Setenv("AWS_ACCESS_KEY_ID", keyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_SESSION_TOKEN", "")
	scene := &hook.Scene{
		ID: "run-1", Namespace: "default", Profile: profile.Default(), Faked: func(string) bool { return false }, Hide: func(string) {},
	}
	scene.Profile.Components = map[string]profile.Component{kcm: {Namespace: system}}
	scene.Profile.Params["aws"] = map[string]any{"region": "eu-west-1", "purge": filepath.Join(t.TempDir(), "purge")}
	return scene
}

func TestAWSReportsWhatIsMissingBeforeItCreatesAnything(t *testing.T) {
	assert.ErrorContains(t, prepareAWS(t.Context(), realAWSScene(t, "", " ")), "lacks AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY;")
	assert.ErrorContains(t, prepareAWS(t.Context(), realAWSScene(t, "key-id", "")), "lacks AWS_SECRET_ACCESS_KEY;")
	assert.ErrorContains(t, prepareAWS(t.Context(), realAWSScene(t, "key-id", "secret-key")), "unless the purge can run")
}

func TestASessionMustOutlastTheClusters(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	t.Setenv("AWS_SESSION_TOKEN", "token")
	for expiry, want := range map[string]string{"": "must say when it expires", "2030-01-01T03:59:00Z": "must last 4h", "2030-01-01T04:00:00+00:00": "<nil>"} {
		t.Setenv("AWS_CREDENTIAL_EXPIRATION", expiry)
		assert.Contains(t, fmt.Sprint(checkExpiry(now)), want)
	}
}

func TestAWSIdentityAndPurgeOnACluster(t *testing.T) {
	ctx, scene := t.Context(), realAWSScene(t, "key-id", "secret-key")
	bin, err := cluster.Binaries(ctx, scene.Profile.Simulation.Kubernetes)
	require.NoError(t, err)
	plane, err := cluster.StartControlPlane(t.Context(), bin, cluster.ControlPlaneOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })
	var crds []*kube.Object
	for _, crd := range slices.Concat(capi.Manager(capi.V1beta2).CRDs()[:1], capi.AWS.CRDs()) {
		object, err := kube.Untyped(kube.CRD, crd)
		require.NoError(t, err)
		crds = append(crds, object)
	}
	require.NoError(t, install.Apply(ctx, plane.Client, system, crds))

	// This stands in for the purge: it records its arguments, and fails for one cluster.
	program := param[string](scene, "aws", "purge")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$@\" >>\"$0.log\"\ncase $1 in *guest) echo a VPC remains; exit 1; esac\n"), 0o700))
	var hidden []string
	var after []func(context.Context) error
	scene.Client, scene.Hide = plane.Client, func(secret string) { hidden = append(hidden, secret) }
	scene.AfterTeardown = func(work func(context.Context) error) { after = append(after, work) }

	require.NoError(t, prepareAWS(ctx, scene))
	assert.ElementsMatch(t, []string{"key-id", "secret-key"}, hidden)
	secret, err := plane.Client.Get(ctx, kube.Secret, system, scene.Namespace)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"AccessKeyID": "a2V5LWlk", "SecretAccessKey": "c2VjcmV0LWtleQ=="}, secret.Object["data"])

	for _, name := range []string{"run-1-host", "production", "run-1-guest"} {
		deployment := kube.NewObject(capi.ClusterDeployment, scene.Namespace, name)
		deployment.Object["spec"] = map[string]any{"template": "any", "config": map[string]any{"region": "eu-west-1"}}
		_, err := plane.Client.Create(ctx, deployment)
		require.NoError(t, errors.Join(err, plane.Client.Delete(ctx, deployment)))
	}
	for _, work := range slices.Backward(after) {
		err = errors.Join(err, work(ctx))
	}
	assert.ErrorContains(t, err, "a VPC remains")
	assert.ErrorContains(t, err, "production was not purged")
	calls, err := os.ReadFile(program + ".log")
	require.NoError(t, err)
	const flags = " --region=eu-west-1 --confirm --expect-nothing\n"
	assert.Equal(t, "--check-account --region=eu-west-1\n--cluster-name=run-1-guest"+flags+"--cluster-name=run-1-host"+flags, string(calls))
	secrets, err := plane.Client.List(ctx, kube.Scope{Kind: kube.Secret, Namespace: system})
	require.NoError(t, err)
	assert.Empty(t, secrets)
}
