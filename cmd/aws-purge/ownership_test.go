package main

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

const (
	providerTag   = "sigs.k8s.io/cluster-api-provider-aws/cluster/"
	controllerTag = "kubernetes.io/cluster/"
)

// TestMain keeps the SDK away from real accounts and from the metadata address. It also sets the seed of the property tests.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		os.Setenv(name, value)
	}
	refuser := httptest.NewServer(http.NotFoundHandler())
	defer refuser.Close()
	os.Setenv("AWS_ENDPOINT_URL", refuser.URL)
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func claimOf(name, namespace string) tags {
	return tags{claimNameTag: name, claimNamespaceTag: namespace, "ebs.csi.aws.com/cluster": "true"}
}

func TestClassify(t *testing.T) {
	for name, test := range map[string]struct {
		tags   tags
		volume bool
		want   verdict
	}{
		"the provider's tag":             {tags{providerTag + "a": "owned"}, false, toDelete},
		"the cloud controller's tag":     {tags{controllerTag + "a": "owned"}, false, toDelete},
		"no tags":                        {nil, true, foreign},
		"only a name":                    {tags{"Name": "a"}, false, foreign},
		"a longer name":                  {tags{providerTag + "ab": "owned"}, false, foreign},
		"a name with a suffix":           {tags{providerTag + "a-b": "owned"}, false, foreign},
		"shared":                         {tags{controllerTag + "a": "shared"}, false, borrowed},
		"an empty value":                 {tags{controllerTag + "a": ""}, false, borrowed},
		"borrowed from its owner":        {tags{controllerTag + "a": "shared", providerTag + "b": "owned"}, false, borrowed},
		"owned and shared":               {tags{providerTag + "a": "owned", controllerTag + "a": "shared"}, false, contested},
		"lent to another":                {tags{providerTag + "a": "owned", controllerTag + "b": "shared"}, false, contested},
		"the probe's volume":             {claimOf("a-seatrial-probe", "default"), true, toDelete},
		"a claim's tags on another type": {claimOf("a-seatrial-probe", "default"), false, foreign},
		"another cluster's probe":        {claimOf("ba-seatrial-probe", "default"), true, unknownOwner},
		"a claim in another namespace":   {claimOf("a-seatrial-probe", "prod"), true, unknownOwner},
		"a probe's name, owned elsewhere": {
			tags{claimNameTag: "a-seatrial-probe", claimNamespaceTag: "default", controllerTag + "b": "owned"}, true, foreign,
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, cluster("a").classify(test.tags, test.volume)) })
	}
}

func TestAResourceIsDeletedForAtMostOneClusterAndNeverIfShared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SampledFrom([]string{"a", "ab", "a-b", "b"})
		resource := claimOf(names.Draw(t, "claim")+claimSuffix, probeNamespace)
		shared := false
		for range rapid.IntRange(0, 3).Draw(t, "tags") {
			resource[rapid.SampledFrom(ownerPrefixes).Draw(t, "prefix")+names.Draw(t, "name")] = rapid.SampledFrom([]string{"owned", "shared"}).Draw(t, "value")
		}
		for _, value := range resource {
			shared = shared || value == "shared"
		}
		owners := 0
		for _, c := range []cluster{"a", "ab", "a-b", "b"} {
			if c.classify(resource, true) == toDelete {
				owners++
			}
		}
		assert.LessOrEqual(t, owners, 1)
		assert.False(t, shared && owners > 0)
	})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for want, commands := range map[string][][]string{
		"--cluster-name must be": {{"--confirm"}, {"--cluster-name="}, {"--cluster-name= "}, {"--cluster-name=*"}, {"--cluster-name=a?"}, {"--cluster-name=a\n"}},
		"unexpected argument":    {{"--cluster-name=a", "--confirm", "no"}},
		"above zero":             {{"--cluster-name=a", "--pause=0s"}},
		"needs --confirm":        {{"--cluster-name=a", "--expect-nothing"}},
		"no region":              {{"--cluster-name=a"}},
	} {
		for _, args := range commands {
			assert.ErrorContains(t, run(t.Context(), args, io.Discard), want, "%q", args)
		}
	}
}
