package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

const (
	classicBalancer = "classic load balancer"
	instance        = "instance"
	volume          = "volume"
	natGateway      = "NAT gateway"
)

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
		{classicBalancer, services, a.classicBalancers},
		{"load balancer", services, a.balancers},
		{"target group", services, a.targetGroups},
		{instance, private, tagged(a.instances, keys...)},
		{volume, private, tagged(a.volumes, append([]string{claimNameTag}, keys...)...)},
		{natGateway, network, tagged(a.natGateways, keys...)},
		{"network interface", private, tagged(a.interfaces, keys...)},
		{"address", network, tagged(a.addresses, keys...)},
		{"security group", network, tagged(a.securityGroups, keys...)},
		{"route table", network, tagged(a.routeTables, keys...)},
		{"internet gateway", network, tagged(a.internetGateways, keys...)},
		{"subnet", network, tagged(a.subnets, keys...)},
		{"VPC", network, tagged(a.vpcs, keys...)},
	}
}

// instancesIn lists a VPC's instances, whoever owns them.
func (a *account) instancesIn(vpc string) kind {
	return kind{instance, private, func(ctx context.Context) ([]resource, error) { return a.instances(ctx, filter("vpc-id", vpc)) }}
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
