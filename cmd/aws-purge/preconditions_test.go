package main

import (
	"bytes"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/require"
)

func TestTheAccountIsChecked(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", startMoto(t).String())
	t.Setenv("AWS_REGION", motoRegion)
	settings := must(config.LoadDefaultConfig(t.Context()))
	check := func() error { return run(t.Context(), []string{"--check-account"}, &bytes.Buffer{}) }
	require.ErrorContains(t, check(), "lacks the instance profile")

	must(iam.NewFromConfig(settings).CreateInstanceProfile(t.Context(), &iam.CreateInstanceProfileInput{InstanceProfileName: aws.String(instanceProfile)}))
	for range 3 {
		require.NoError(t, check())
		must(ec2.NewFromConfig(settings).AllocateAddress(t.Context(), &ec2.AllocateAddressInput{}))
	}
	require.ErrorContains(t, check(), "takes 3 Elastic IPs, and 3 of the region's 5 are in use")
}
