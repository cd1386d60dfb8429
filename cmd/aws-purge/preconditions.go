package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

const (
	// A cluster has a NAT gateway with an address in each of three zones.
	addressesOfCluster = 3
	// instanceProfile is the IAM instance profile that kcm's templates give each machine.
	instanceProfile = "control-plane.cluster-api-provider-aws.sigs.k8s.io"
)

// checkAccount returns every problem that would keep a cluster from starting. It changes nothing.
func checkAccount(ctx context.Context, settings aws.Config) error {
	return errors.Join(checkAddresses(ctx, ec2.NewFromConfig(settings)), checkInstanceProfile(ctx, iam.NewFromConfig(settings)))
}

func checkAddresses(ctx context.Context, client *ec2.Client) error {
	const quotaName = "vpc-max-elastic-ips"
	attributes, err := client.DescribeAccountAttributes(ctx, &ec2.DescribeAccountAttributesInput{AttributeNames: []ec2types.AccountAttributeName{quotaName}})
	if err != nil {
		return err
	}
	addresses, err := client.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{})
	if err != nil {
		return err
	}
	for _, attribute := range attributes.AccountAttributes {
		if aws.ToString(attribute.AttributeName) != quotaName || len(attribute.AttributeValues) == 0 {
			continue
		}
		quota, err := strconv.Atoi(aws.ToString(attribute.AttributeValues[0].AttributeValue))
		if taken := len(addresses.Addresses); err == nil && taken+addressesOfCluster > quota {
			return fmt.Errorf("a cluster takes %d Elastic IPs, and %d of the region's %d are in use", addressesOfCluster, taken, quota)
		}
		return err
	}
	return errors.New("AWS did not return the quota of Elastic IPs")
}

func checkInstanceProfile(ctx context.Context, client *iam.Client) error {
	_, err := client.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: aws.String(instanceProfile)})
	if _, missing := errors.AsType[*iamtypes.NoSuchEntityException](err); missing {
		return fmt.Errorf("the account lacks the instance profile %s; clusterawsadm bootstrap iam create-cloudformation-stack makes it", instanceProfile)
	}
	return err
}
