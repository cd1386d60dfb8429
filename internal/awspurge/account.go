package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

const volume = "volume"

// account reads and deletes in one region.
type account struct {
	cluster cluster
	ec2     *ec2.Client
	elb     *elb.Client
	elbv2   *elbv2.Client
}

func newAccount(settings aws.Config, c cluster) *account {
	return &account{cluster: c, ec2: ec2.NewFromConfig(settings), elb: elb.NewFromConfig(settings), elbv2: elbv2.NewFromConfig(settings)}
}

// kinds lists each before those that it uses.
func (a *account) kinds() []kind {
	keys := a.cluster.tagKeys()
	return []kind{
		{"classic load balancer", a.classicBalancers},
		{"load balancer", a.balancers},
		{"target group", a.targetGroups},
		{"instance", tagged(a.instances, keys...)},
		{volume, tagged(a.volumes, append([]string{claimNameTag}, keys...)...)},
		{"NAT gateway", tagged(a.natGateways, keys...)},
		{"network interface", tagged(a.interfaces, keys...)},
		{"address", tagged(a.addresses, keys...)},
		{"security group", tagged(a.securityGroups, keys...)},
		{"route table", tagged(a.routeTables, keys...)},
		{"internet gateway", tagged(a.internetGateways, keys...)},
		{"subnet", tagged(a.subnets, keys...)},
		{"VPC", tagged(a.vpcs, keys...)},
	}
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// collect reads every page.
func collect[Page, Options any](ctx context.Context, pages paginator[Page, Options], read func(Page) []resource) (all []resource, err error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, read(page)...)
	}
	return all, nil
}

// calling makes a deletion of one call.
func calling[In, Out, Options any](call func(context.Context, In, ...func(*Options)) (Out, error), input In) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := call(ctx, input)
		return err
	}
}

// inTurn makes a deletion of several calls. After a failure, the next try is built from a new listing.
func inTurn(calls ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for i, call := range calls {
			// A rule or a link that is gone already is not in the way.
			if err := call(ctx); err != nil && (i == len(calls)-1 || !isNotFound(err)) {
				return err
			}
		}
		return nil
	}
}
