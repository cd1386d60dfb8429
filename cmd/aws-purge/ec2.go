package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
)

// pageSize is the largest page size that every Describe call in this file allows. Without a size, AWS tries to return everything in one page.
const pageSize = 100

// tagged returns a function that lists the resources with any of the tag keys. It makes one call per key, because not every server accepts several.
func tagged(list func(context.Context, []types.Filter) ([]resource, error), keys ...string) func(context.Context) ([]resource, error) {
	return func(ctx context.Context) (all []resource, err error) {
		for _, key := range keys {
			found, err := list(ctx, filter("tag-key", key))
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
		}
		return all, nil
	}
}

func filter(name, value string) []types.Filter {
	return []types.Filter{{Name: &name, Values: []string{value}}}
}

func ec2Resource(id, vpc *string, list []types.Tag, remove ...func(context.Context) error) resource {
	r := resource{id: aws.ToString(id), vpc: aws.ToString(vpc), tags: tags{}, remove: inSequence(remove...)}
	for _, tag := range list {
		r.tags.set(tag.Key, tag.Value)
	}
	return r
}

func (a *account) instances(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeInstancesPaginator(a.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeInstancesOutput) (found []resource) {
		for _, reservation := range page.Reservations {
			for _, i := range reservation.Instances {
				r := ec2Resource(i.InstanceId, i.VpcId, i.Tags, calling(a.ec2.TerminateInstances, &ec2.TerminateInstancesInput{InstanceIds: []string{*i.InstanceId}}))
				r.uses = append(groupIDs(i.SecurityGroups), aws.ToString(i.SubnetId))
				r.deleting = i.State.Name == types.InstanceStateNameShuttingDown
				if i.State.Name != types.InstanceStateNameTerminated {
					found = append(found, r)
				}
			}
		}
		return found
	})
}

// volumes lists EBS volumes.
// The purge never detaches one: once the cluster's instances are gone, a volume that is still attached is in use by someone else.
func (a *account) volumes(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeVolumesPaginator(a.ec2, &ec2.DescribeVolumesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeVolumesOutput) (found []resource) {
		for _, v := range page.Volumes {
			r := ec2Resource(v.VolumeId, nil, v.Tags, calling(a.ec2.DeleteVolume, &ec2.DeleteVolumeInput{VolumeId: v.VolumeId}))
			r.deleting = v.State == types.VolumeStateDeleting
			if v.State != types.VolumeStateDeleted {
				found = append(found, r)
			}
		}
		return found
	})
}

func (a *account) natGateways(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeNatGatewaysPaginator(a.ec2, &ec2.DescribeNatGatewaysInput{Filter: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeNatGatewaysOutput) (found []resource) {
		for _, g := range page.NatGateways {
			r := ec2Resource(g.NatGatewayId, g.VpcId, g.Tags, calling(a.ec2.DeleteNatGateway, &ec2.DeleteNatGatewayInput{NatGatewayId: g.NatGatewayId}))
			for _, address := range g.NatGatewayAddresses {
				if address.AllocationId != nil {
					r.uses = append(r.uses, *address.AllocationId)
				}
			}
			r.deleting = g.State == types.NatGatewayStateDeleting
			if g.State != types.NatGatewayStateDeleted && g.State != types.NatGatewayStateFailed {
				found = append(found, r)
			}
		}
		return found
	})
}

func (a *account) interfaces(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(a.ec2, &ec2.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeNetworkInterfacesOutput) (found []resource) {
		for _, i := range page.NetworkInterfaces {
			remove := calling(a.ec2.DeleteNetworkInterface, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: i.NetworkInterfaceId})
			r := ec2Resource(i.NetworkInterfaceId, i.VpcId, i.TagSet, remove)
			r.uses = append(groupIDs(i.Groups), aws.ToString(i.SubnetId))
			r.managedMachine = isOfManagedMachine(i)
			found = append(found, r)
		}
		return found
	})
}

// isOfManagedMachine reports whether an interface is in use by something other than an instance, a load balancer or a NAT gateway.
// The interfaces of those three have no tags that show which cluster they belong to.
func isOfManagedMachine(i types.NetworkInterface) bool {
	description := aws.ToString(i.Description)
	ofInstance := i.Attachment != nil && aws.ToString(i.Attachment.InstanceId) != ""
	return i.Status == types.NetworkInterfaceStatusInUse && !ofInstance &&
		!strings.HasPrefix(description, "ELB ") && !strings.HasPrefix(description, "Interface for NAT Gateway ")
}

func (a *account) addresses(ctx context.Context, filters []types.Filter) (found []resource, err error) {
	// DescribeAddresses is not paginated.
	answer, err := a.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	for _, address := range answer.Addresses {
		remove := calling(a.ec2.ReleaseAddress, &ec2.ReleaseAddressInput{AllocationId: address.AllocationId})
		found = append(found, ec2Resource(address.AllocationId, nil, address.Tags, remove))
	}
	return found, nil
}

func (a *account) securityGroups(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(a.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) (found []resource) {
		for _, g := range page.SecurityGroups {
			// A default group cannot be deleted. AWS removes it with its VPC.
			if aws.ToString(g.GroupName) == "default" {
				continue
			}
			calls := []func(context.Context) error{a.checkUnused(aws.ToString(g.GroupId))}
			if rules := groupRules(g.IpPermissions); len(rules) > 0 {
				calls = append(calls, calling(a.ec2.RevokeSecurityGroupIngress, &ec2.RevokeSecurityGroupIngressInput{GroupId: g.GroupId, IpPermissions: rules}))
			}
			if rules := groupRules(g.IpPermissionsEgress); len(rules) > 0 {
				calls = append(calls, calling(a.ec2.RevokeSecurityGroupEgress, &ec2.RevokeSecurityGroupEgressInput{GroupId: g.GroupId, IpPermissions: rules}))
			}
			calls = append(calls, calling(a.ec2.DeleteSecurityGroup, &ec2.DeleteSecurityGroupInput{GroupId: g.GroupId}))
			found = append(found, ec2Resource(g.GroupId, g.VpcId, g.Tags, calls...))
		}
		return found
	})
}

// checkUnused returns a function that fails while a network interface uses the security group. Call it before revoking the group's rules, because AWS revokes
// them even if a running instance depends on them.
func (a *account) checkUnused(group string) func(context.Context) error {
	return func(ctx context.Context) error {
		users, err := a.interfaces(ctx, filter("group-id", group))
		for _, user := range users {
			if slices.Contains(user.uses, group) {
				// Use the code with which AWS would refuse the deletion, so that the purge treats the error as transient.
				return &smithy.GenericAPIError{Code: "DependencyViolation", Message: "network interface " + user.id + " still uses it"}
			}
		}
		return err
	}
}

func groupIDs(groups []types.GroupIdentifier) (ids []string) {
	for _, group := range groups {
		ids = append(ids, aws.ToString(group.GroupId))
	}
	return ids
}

// groupRules returns the rules that refer to security groups. Two groups that refer to each other cannot be deleted until these are revoked.
func groupRules(all []types.IpPermission) (rules []types.IpPermission) {
	for _, rule := range all {
		for _, pair := range rule.UserIdGroupPairs {
			rules = append(rules, types.IpPermission{
				IpProtocol: rule.IpProtocol, FromPort: rule.FromPort, ToPort: rule.ToPort,
				UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: pair.GroupId, UserId: pair.UserId}},
			})
		}
	}
	return rules
}

func (a *account) routeTables(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeRouteTablesPaginator(a.ec2, &ec2.DescribeRouteTablesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeRouteTablesOutput) (found []resource) {
		for _, t := range page.RouteTables {
			// Skip the main route table, because AWS removes it with its VPC.
			if slices.ContainsFunc(t.Associations, func(link types.RouteTableAssociation) bool { return aws.ToBool(link.Main) }) {
				continue
			}
			var calls []func(context.Context) error
			var associated []string
			for _, link := range t.Associations {
				associated = append(associated, cmp.Or(aws.ToString(link.SubnetId), aws.ToString(link.GatewayId)))
				calls = append(calls, calling(a.ec2.DisassociateRouteTable, &ec2.DisassociateRouteTableInput{AssociationId: link.RouteTableAssociationId}))
			}
			calls = append(calls, calling(a.ec2.DeleteRouteTable, &ec2.DeleteRouteTableInput{RouteTableId: t.RouteTableId}))
			r := ec2Resource(t.RouteTableId, t.VpcId, t.Tags, calls...)
			r.uses = associated
			found = append(found, r)
		}
		return found
	})
}

func (a *account) internetGateways(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeInternetGatewaysPaginator(a.ec2, &ec2.DescribeInternetGatewaysInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeInternetGatewaysOutput) (found []resource) {
		for _, g := range page.InternetGateways {
			var calls []func(context.Context) error
			var vpc *string
			for _, link := range g.Attachments {
				vpc = link.VpcId
				calls = append(calls, calling(a.ec2.DetachInternetGateway, &ec2.DetachInternetGatewayInput{InternetGatewayId: g.InternetGatewayId, VpcId: link.VpcId}))
			}
			calls = append(calls, calling(a.ec2.DeleteInternetGateway, &ec2.DeleteInternetGatewayInput{InternetGatewayId: g.InternetGatewayId}))
			found = append(found, ec2Resource(g.InternetGatewayId, vpc, g.Tags, calls...))
		}
		return found
	})
}

func (a *account) subnets(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeSubnetsPaginator(a.ec2, &ec2.DescribeSubnetsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeSubnetsOutput) (found []resource) {
		for _, s := range page.Subnets {
			found = append(found, ec2Resource(s.SubnetId, s.VpcId, s.Tags, calling(a.ec2.DeleteSubnet, &ec2.DeleteSubnetInput{SubnetId: s.SubnetId})))
		}
		return found
	})
}

func (a *account) vpcs(ctx context.Context, filters []types.Filter) ([]resource, error) {
	pages := ec2.NewDescribeVpcsPaginator(a.ec2, &ec2.DescribeVpcsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return collect(ctx, pages, func(page *ec2.DescribeVpcsOutput) (found []resource) {
		for _, v := range page.Vpcs {
			found = append(found, ec2Resource(v.VpcId, v.VpcId, v.Tags, calling(a.ec2.DeleteVpc, &ec2.DeleteVpcInput{VpcId: v.VpcId})))
		}
		return found
	})
}
