package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// fakeAccount is an AWS account that enforces what moto does not: dependencies, slow deletion, pagination and throttling. It ignores filters.
// Its clock counts the purge's pauses.
type fakeAccount struct {
	resources []*fakeResource
	now       int
	// delay is how long slow deletions take, and how long a deleted balancer's interfaces stay.
	delay, pageSize int
	throttle        func() bool
	// touched has the IDs in all calls that change something. early describes the calls that came before a dependent resource was gone.
	touched, early []string
}

type fakeResource struct {
	// id begins with the resource's type, as in vpc-a.
	id   string
	tags tags
	// uses are the resources that cannot be deleted before this one. links are those that it must be detached from before its deletion.
	uses, links []string
	// targets are a classic load balancer's instances. It does not block their deletion.
	targets []string
	// heldBy is the description of an interface that an AWS service is using.
	heldBy  string
	refusal string
	deleted bool
	goneAt  int
}

func (t *fakeResource) is(kinds ...string) bool {
	kind, _, _ := strings.Cut(t.id, "-")
	return slices.Contains(kinds, kind)
}

func (s *fakeAccount) gone(t *fakeResource) bool { return t.deleted && s.now >= t.goneAt }

func (s *fakeAccount) find(id string) *fakeResource {
	return s.resources[slices.IndexFunc(s.resources, func(t *fakeResource) bool { return t.id == id })]
}

func (s *fakeAccount) alive() (ids []string) {
	for _, t := range s.resources {
		if !s.gone(t) {
			ids = append(ids, t.id)
		}
	}
	return ids
}

// vpcOf follows a resource's uses and links up to its VPC.
func (s *fakeAccount) vpcOf(t *fakeResource) *string {
	if t.is("vpc") {
		return &t.id
	}
	if above := slices.Concat(t.uses, t.links); len(above) > 0 {
		return s.vpcOf(s.find(above[0]))
	}
	return nil
}

func (t *fakeResource) used(kind string) []string {
	return slices.DeleteFunc(slices.Clone(t.uses), func(id string) bool { return !strings.HasPrefix(id, kind+"-") })
}

func (t *fakeResource) groups() []types.GroupIdentifier {
	return each(t.used("sg"), func(id string) types.GroupIdentifier { return types.GroupIdentifier{GroupId: &id} })
}

func refuse(code string) error { return &smithy.GenericAPIError{Code: code, Message: "refused"} }

func (s *fakeAccount) checkUnused(t *fakeResource, code string) error {
	for _, user := range s.resources {
		if !s.gone(user) && user != t && slices.Contains(slices.Concat(user.uses, user.links), t.id) {
			// The purge can only wait for the interfaces of a deleted load balancer, and for groups that refer to each other.
			if unavoidable := user.is("elb", "nlb") && user.deleted || user.is("sg") && t.is("sg"); !unavoidable {
				s.early = append(s.early, t.id+" before "+user.id)
			}
			return refuse(code)
		}
	}
	return nil
}

func (s *fakeAccount) delete(id *string, inUse string) error {
	t := s.find(*id)
	s.touched = append(s.touched, t.id)
	switch {
	case t.refusal != "":
		return refuse(t.refusal)
	case t.deleted:
		return refuse("Invalid.NotFound")
	case len(t.links) > 0:
		return refuse("DependencyViolation")
	}
	err := s.checkUnused(t, inUse)
	t.deleted = err == nil
	t.goneAt = s.now
	if t.is("elb", "nlb", "i", "vol", "nat") {
		t.goneAt += s.delay
	}
	return err
}

func (s *fakeAccount) unlink(id string, others ...string) error {
	t := s.find(id)
	s.touched = append(s.touched, id)
	if t.is("igw") {
		if err := s.checkUnused(t, "DependencyViolation"); err != nil {
			return err
		}
	}
	for _, user := range s.resources {
		if t.is("sg") && !s.gone(user) && slices.Contains(user.uses, id) {
			s.early = append(s.early, "the rules of "+id+" before "+user.id)
		}
	}
	t.links = slices.DeleteFunc(t.links, func(link string) bool { return slices.Contains(others, link) })
	return nil
}

// page lists one page of a type. Instances and NAT gateways stay listed after they are gone, and load balancers disappear early.
func page[T any](s *fakeAccount, kind string, token *string, describe func(*fakeResource) T) (items []T, next *string) {
	all := slices.DeleteFunc(slices.Clone(s.resources), func(t *fakeResource) bool {
		return !t.is(kind) || s.gone(t) && !t.is("i", "nat") || t.deleted && t.is("elb", "nlb")
	})
	start, _ := strconv.Atoi(aws.ToString(token))
	end := min(start+s.pageSize, len(all))
	if kind == "eip" {
		end = len(all)
	}
	for _, t := range all[start:end] {
		items = append(items, describe(t))
	}
	if end < len(all) {
		next = new(strconv.Itoa(end))
	}
	return items, next
}

func state[T ~string](s *fakeAccount, t *fakeResource, alive, leaving, gone T) T {
	switch {
	case s.gone(t):
		return gone
	case t.deleted:
		return leaving
	}
	return alive
}

func each[From, To any](from []From, convert func(From) To) (to []To) {
	for _, item := range from {
		to = append(to, convert(item))
	}
	return to
}

func tagList[T any](all tags, tag func(key, value *string) T) (list []T) {
	for key, value := range all {
		list = append(list, tag(&key, &value))
	}
	return list
}

func ec2Tags(all tags) []types.Tag {
	return tagList(all, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func elbTags(all tags) []elbtypes.Tag {
	return tagList(all, func(key, value *string) elbtypes.Tag { return elbtypes.Tag{Key: key, Value: value} })
}

func elbv2Tags(all tags) []elbv2types.Tag {
	return tagList(all, func(key, value *string) elbv2types.Tag { return elbv2types.Tag{Key: key, Value: value} })
}

// config answers each call before the SDK would send it.
func (s *fakeAccount) config() aws.Config {
	answer := middleware.InitializeMiddlewareFunc("fake",
		func(_ context.Context, in middleware.InitializeInput, _ middleware.InitializeHandler) (out middleware.InitializeOutput, _ middleware.Metadata, err error) {
			if s.throttle != nil && s.throttle() {
				return out, middleware.Metadata{}, refuse("RequestLimitExceeded")
			}
			out.Result, err = s.change(in.Parameters)
			if out.Result == nil {
				out.Result, err = s.describe(in.Parameters)
			}
			return out, middleware.Metadata{}, err
		})
	return aws.Config{Region: "test", APIOptions: []func(*middleware.Stack) error{
		func(stack *middleware.Stack) error { return stack.Initialize.Add(answer, middleware.Before) },
	}}
}

func (s *fakeAccount) change(input any) (any, error) {
	const dependency = "DependencyViolation"
	groupsIn := func(rules []types.IpPermission) []string {
		return each(rules, func(rule types.IpPermission) string { return *rule.UserIdGroupPairs[0].GroupId })
	}
	switch in := input.(type) {
	case *elb.DeleteLoadBalancerInput:
		return &elb.DeleteLoadBalancerOutput{}, s.delete(in.LoadBalancerName, dependency)
	case *elbv2.DeleteLoadBalancerInput:
		return &elbv2.DeleteLoadBalancerOutput{}, s.delete(in.LoadBalancerArn, dependency)
	case *elbv2.DeleteTargetGroupInput:
		return &elbv2.DeleteTargetGroupOutput{}, s.delete(in.TargetGroupArn, "ResourceInUse")
	case *ec2.TerminateInstancesInput:
		return &ec2.TerminateInstancesOutput{}, s.delete(&in.InstanceIds[0], dependency)
	case *ec2.DeleteVolumeInput:
		return &ec2.DeleteVolumeOutput{}, s.delete(in.VolumeId, "VolumeInUse")
	case *ec2.DeleteNatGatewayInput:
		return &ec2.DeleteNatGatewayOutput{}, s.delete(in.NatGatewayId, dependency)
	case *ec2.DeleteNetworkInterfaceInput:
		return &ec2.DeleteNetworkInterfaceOutput{}, s.delete(in.NetworkInterfaceId, "InvalidNetworkInterface.InUse")
	case *ec2.ReleaseAddressInput:
		return &ec2.ReleaseAddressOutput{}, s.delete(in.AllocationId, "InvalidIPAddress.InUse")
	case *ec2.RevokeSecurityGroupIngressInput:
		return &ec2.RevokeSecurityGroupIngressOutput{}, s.unlink(*in.GroupId, groupsIn(in.IpPermissions)...)
	case *ec2.DeleteSecurityGroupInput:
		return &ec2.DeleteSecurityGroupOutput{}, s.delete(in.GroupId, dependency)
	case *ec2.DisassociateRouteTableInput:
		table, subnet, _ := strings.Cut(*in.AssociationId, " ")
		return &ec2.DisassociateRouteTableOutput{}, s.unlink(table, subnet)
	case *ec2.DeleteRouteTableInput:
		return &ec2.DeleteRouteTableOutput{}, s.delete(in.RouteTableId, dependency)
	case *ec2.DetachInternetGatewayInput:
		return &ec2.DetachInternetGatewayOutput{}, s.unlink(*in.InternetGatewayId, *in.VpcId)
	case *ec2.DeleteInternetGatewayInput:
		return &ec2.DeleteInternetGatewayOutput{}, s.delete(in.InternetGatewayId, dependency)
	case *ec2.DeleteSubnetInput:
		return &ec2.DeleteSubnetOutput{}, s.delete(in.SubnetId, dependency)
	case *ec2.DeleteVpcInput:
		return &ec2.DeleteVpcOutput{}, s.delete(in.VpcId, dependency)
	}
	return nil, nil
}

func (s *fakeAccount) describe(input any) (any, error) {
	atMost20 := func(ids []string) error {
		if len(ids) == 0 || len(ids) > 20 {
			return refuse("ValidationError")
		}
		return nil
	}
	switch in := input.(type) {
	case *elb.DescribeLoadBalancersInput:
		items, next := page(s, "elb", in.Marker, func(t *fakeResource) elbtypes.LoadBalancerDescription {
			targets := each(t.targets, func(id string) elbtypes.Instance { return elbtypes.Instance{InstanceId: &id} })
			return elbtypes.LoadBalancerDescription{LoadBalancerName: &t.id, VPCId: s.vpcOf(t), Instances: targets}
		})
		return &elb.DescribeLoadBalancersOutput{LoadBalancerDescriptions: items, NextMarker: next}, nil
	case *elb.DescribeTagsInput:
		return &elb.DescribeTagsOutput{TagDescriptions: each(in.LoadBalancerNames, func(id string) elbtypes.TagDescription {
			return elbtypes.TagDescription{LoadBalancerName: &id, Tags: elbTags(s.find(id).tags)}
		})}, atMost20(in.LoadBalancerNames)
	case *elbv2.DescribeLoadBalancersInput:
		items, next := page(s, "nlb", in.Marker, func(t *fakeResource) elbv2types.LoadBalancer {
			return elbv2types.LoadBalancer{LoadBalancerArn: &t.id, VpcId: s.vpcOf(t)}
		})
		return &elbv2.DescribeLoadBalancersOutput{LoadBalancers: items, NextMarker: next}, nil
	case *elbv2.DescribeTargetGroupsInput:
		items, next := page(s, "tg", in.Marker, func(t *fakeResource) elbv2types.TargetGroup {
			return elbv2types.TargetGroup{TargetGroupArn: &t.id, VpcId: s.vpcOf(t)}
		})
		return &elbv2.DescribeTargetGroupsOutput{TargetGroups: items, NextMarker: next}, nil
	case *elbv2.DescribeTagsInput:
		return &elbv2.DescribeTagsOutput{TagDescriptions: each(in.ResourceArns, func(id string) elbv2types.TagDescription {
			return elbv2types.TagDescription{ResourceArn: &id, Tags: elbv2Tags(s.find(id).tags)}
		})}, atMost20(in.ResourceArns)
	case *ec2.DescribeInstancesInput:
		items, next := page(s, "i", in.NextToken, func(t *fakeResource) types.Instance {
			name := state[types.InstanceStateName](s, t, "running", "shutting-down", "terminated")
			return types.Instance{InstanceId: &t.id, VpcId: s.vpcOf(t), SecurityGroups: t.groups(), Tags: ec2Tags(t.tags), State: &types.InstanceState{Name: name}}
		})
		return &ec2.DescribeInstancesOutput{Reservations: []types.Reservation{{Instances: items}}, NextToken: next}, nil
	case *ec2.DescribeVolumesInput:
		items, next := page(s, "vol", in.NextToken, func(t *fakeResource) types.Volume {
			return types.Volume{VolumeId: &t.id, Tags: ec2Tags(t.tags), State: state[types.VolumeState](s, t, "available", "deleting", "deleted")}
		})
		return &ec2.DescribeVolumesOutput{Volumes: items, NextToken: next}, nil
	case *ec2.DescribeNatGatewaysInput:
		items, next := page(s, "nat", in.NextToken, func(t *fakeResource) types.NatGateway {
			return types.NatGateway{
				NatGatewayId: &t.id, VpcId: s.vpcOf(t), Tags: ec2Tags(t.tags), State: state[types.NatGatewayState](s, t, "available", "deleting", "deleted"),
				NatGatewayAddresses: each(t.used("eip"), func(id string) types.NatGatewayAddress { return types.NatGatewayAddress{AllocationId: &id} }),
			}
		})
		return &ec2.DescribeNatGatewaysOutput{NatGateways: items, NextToken: next}, nil
	case *ec2.DescribeNetworkInterfacesInput:
		items, next := page(s, "eni", in.NextToken, func(t *fakeResource) types.NetworkInterface {
			described := types.NetworkInterface{NetworkInterfaceId: &t.id, VpcId: s.vpcOf(t), Groups: t.groups(), TagSet: ec2Tags(t.tags)}
			if t.heldBy != "" {
				described.Status, described.Description = types.NetworkInterfaceStatusInUse, &t.heldBy
			}
			return described
		})
		// The last page has the untagged interfaces of instances and balancers.
		for _, t := range s.resources {
			if next == nil && t.is("i", "elb") && !s.gone(t) {
				items = append(items, types.NetworkInterface{NetworkInterfaceId: new("eni-of-" + t.id), Groups: t.groups()})
			}
		}
		return &ec2.DescribeNetworkInterfacesOutput{NetworkInterfaces: items, NextToken: next}, nil
	case *ec2.DescribeAddressesInput:
		items, _ := page(s, "eip", nil, func(t *fakeResource) types.Address { return types.Address{AllocationId: &t.id, Tags: ec2Tags(t.tags)} })
		return &ec2.DescribeAddressesOutput{Addresses: items}, nil
	case *ec2.DescribeSecurityGroupsInput:
		items, next := page(s, "sg", in.NextToken, func(t *fakeResource) types.SecurityGroup {
			pairs := each(t.links, func(id string) types.UserIdGroupPair { return types.UserIdGroupPair{GroupId: &id} })
			return types.SecurityGroup{GroupId: &t.id, VpcId: s.vpcOf(t), Tags: ec2Tags(t.tags), IpPermissions: []types.IpPermission{{UserIdGroupPairs: pairs}}}
		})
		return &ec2.DescribeSecurityGroupsOutput{SecurityGroups: items, NextToken: next}, nil
	case *ec2.DescribeRouteTablesInput:
		items, next := page(s, "rtb", in.NextToken, func(t *fakeResource) types.RouteTable {
			links := each(t.links, func(id string) types.RouteTableAssociation {
				return types.RouteTableAssociation{RouteTableAssociationId: new(t.id + " " + id), SubnetId: &id}
			})
			return types.RouteTable{RouteTableId: &t.id, VpcId: s.vpcOf(t), Tags: ec2Tags(t.tags), Associations: links}
		})
		return &ec2.DescribeRouteTablesOutput{RouteTables: items, NextToken: next}, nil
	case *ec2.DescribeInternetGatewaysInput:
		items, next := page(s, "igw", in.NextToken, func(t *fakeResource) types.InternetGateway {
			links := each(t.links, func(id string) types.InternetGatewayAttachment { return types.InternetGatewayAttachment{VpcId: &id} })
			return types.InternetGateway{InternetGatewayId: &t.id, Tags: ec2Tags(t.tags), Attachments: links}
		})
		return &ec2.DescribeInternetGatewaysOutput{InternetGateways: items, NextToken: next}, nil
	case *ec2.DescribeSubnetsInput:
		items, next := page(s, "subnet", in.NextToken, func(t *fakeResource) types.Subnet {
			return types.Subnet{SubnetId: &t.id, VpcId: s.vpcOf(t), Tags: ec2Tags(t.tags)}
		})
		return &ec2.DescribeSubnetsOutput{Subnets: items, NextToken: next}, nil
	case *ec2.DescribeVpcsInput:
		items, next := page(s, "vpc", in.NextToken, func(t *fakeResource) types.Vpc { return types.Vpc{VpcId: &t.id, Tags: ec2Tags(t.tags)} })
		return &ec2.DescribeVpcsOutput{Vpcs: items, NextToken: next}, nil
	}
	return nil, fmt.Errorf("the fake account does not implement %T", input)
}
