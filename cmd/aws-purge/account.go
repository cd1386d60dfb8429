package main

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

const (
	classicBalancer  = "classic load balancer"
	instance         = "instance"
	volume           = "volume"
	natGateway       = "NAT gateway"
	networkInterface = "network interface"
	securityGroup    = "security group"
	routeTable       = "route table"
)

// account lists and deletes a cluster's resources in one region of an AWS account.
type account struct {
	cluster cluster
	ec2     *ec2.Client
	elb     *elb.Client
	elbv2   *elbv2.Client
}

func newAccount(settings aws.Config, c cluster) *account {
	return &account{cluster: c, ec2: ec2.NewFromConfig(settings), elb: elb.NewFromConfig(settings), elbv2: elbv2.NewFromConfig(settings)}
}

// resourceTypes returns the types in the order of deletion: each comes before the types that it uses.
func (a *account) resourceTypes() []resourceType {
	keys := a.cluster.tagKeys()
	return []resourceType{
		{classicBalancer, services, a.classicBalancers},
		{"load balancer", services, a.balancers},
		{"target group", services, a.targetGroups},
		{instance, private, tagged(a.instances, keys...)},
		{volume, private, tagged(a.volumes, append([]string{claimNameTag}, keys...)...)},
		{natGateway, network, tagged(a.natGateways, keys...)},
		{networkInterface, private, tagged(a.interfaces, keys...)},
		{"address", network, tagged(a.addresses, keys...)},
		{securityGroup, network, tagged(a.securityGroups, keys...)},
		{routeTable, network, tagged(a.routeTables, keys...)},
		{"internet gateway", network, tagged(a.internetGateways, keys...)},
		{"subnet", network, tagged(a.subnets, keys...)},
		{"VPC", network, tagged(a.vpcs, keys...)},
	}
}

// machinesIn returns the resource types that list all machines in a VPC, whoever owns them. A machine that AWS manages, such as a database, is visible only as
// a network interface.
func (a *account) machinesIn(vpc string) []resourceType {
	return []resourceType{
		{instance, private, func(ctx context.Context) ([]resource, error) { return a.instances(ctx, filter("vpc-id", vpc)) }},
		{networkInterface, private, func(ctx context.Context) ([]resource, error) {
			all, err := a.interfaces(ctx, filter("vpc-id", vpc))
			return slices.DeleteFunc(all, func(r resource) bool { return !r.managedMachine }), err
		}},
	}
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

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

// calling returns a function that makes the API call with the given input, and discards the output.
func calling[In, Out, Options any](call func(context.Context, In, ...func(*Options)) (Out, error), input In) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := call(ctx, input)
		return err
	}
}

// inSequence joins calls into one deletion that stops at the first error. A retry builds the calls again from a new listing.
func inSequence(calls ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for i, call := range calls {
			// The calls before the last one remove rules and attachments. It is not an error if those are already gone.
			if err := call(ctx); err != nil && (i == len(calls)-1 || !isNotFound(err)) {
				return err
			}
		}
		return nil
	}
}
