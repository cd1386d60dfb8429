package main

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

func (a *account) classicBalancers(ctx context.Context) ([]resource, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(a.elb, &elb.DescribeLoadBalancersInput{})
	all, err := collect(ctx, pages, func(page *elb.DescribeLoadBalancersOutput) (found []resource) {
		for _, b := range page.LoadBalancerDescriptions {
			remove := calling(a.elb.DeleteLoadBalancer, &elb.DeleteLoadBalancerInput{LoadBalancerName: b.LoadBalancerName})
			r := resource{id: aws.ToString(b.LoadBalancerName), vpc: aws.ToString(b.VPCId), remove: remove}
			for _, target := range b.Instances {
				r.uses = append(r.uses, aws.ToString(target.InstanceId))
			}
			found = append(found, r)
		}
		return found
	})
	if err != nil {
		return nil, err
	}
	return all, readTags(all, func(names []string, into map[string]tags) error {
		answer, err := a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
		if err != nil {
			return err
		}
		for _, described := range answer.TagDescriptions {
			for _, tag := range described.Tags {
				into[aws.ToString(described.LoadBalancerName)].set(tag.Key, tag.Value)
			}
		}
		return nil
	})
}

func (a *account) balancers(ctx context.Context) ([]resource, error) {
	pages := elbv2.NewDescribeLoadBalancersPaginator(a.elbv2, &elbv2.DescribeLoadBalancersInput{})
	all, err := collect(ctx, pages, func(page *elbv2.DescribeLoadBalancersOutput) (found []resource) {
		for _, b := range page.LoadBalancers {
			remove := calling(a.elbv2.DeleteLoadBalancer, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: b.LoadBalancerArn})
			found = append(found, resource{id: aws.ToString(b.LoadBalancerArn), vpc: aws.ToString(b.VpcId), remove: remove})
		}
		return found
	})
	if err != nil {
		return nil, err
	}
	return all, a.readTagsByARN(ctx, all)
}

func (a *account) targetGroups(ctx context.Context) ([]resource, error) {
	pages := elbv2.NewDescribeTargetGroupsPaginator(a.elbv2, &elbv2.DescribeTargetGroupsInput{})
	all, err := collect(ctx, pages, func(page *elbv2.DescribeTargetGroupsOutput) (found []resource) {
		for _, g := range page.TargetGroups {
			remove := calling(a.elbv2.DeleteTargetGroup, &elbv2.DeleteTargetGroupInput{TargetGroupArn: g.TargetGroupArn})
			found = append(found, resource{id: aws.ToString(g.TargetGroupArn), vpc: aws.ToString(g.VpcId), remove: remove})
		}
		return found
	})
	if err != nil {
		return nil, err
	}
	return all, a.readTagsByARN(ctx, all)
}

func (a *account) readTagsByARN(ctx context.Context, all []resource) error {
	return readTags(all, func(arns []string, into map[string]tags) error {
		answer, err := a.elbv2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
		if err != nil {
			return err
		}
		for _, described := range answer.TagDescriptions {
			for _, tag := range described.Tags {
				into[aws.ToString(described.ResourceArn)].set(tag.Key, tag.Value)
			}
		}
		return nil
	})
}

// readTags fills in the tags. Neither load balancer API returns tags in a listing, or can filter by them.
func readTags(all []resource, describe func(ids []string, into map[string]tags) error) error {
	const maxPerCall = 20
	for batch := range slices.Chunk(all, maxPerCall) {
		var ids []string
		into := map[string]tags{}
		for i := range batch {
			batch[i].tags = tags{}
			ids = append(ids, batch[i].id)
			into[batch[i].id] = batch[i].tags
		}
		if err := describe(ids, into); err != nil {
			return err
		}
	}
	return nil
}

func (t tags) set(key, value *string) { t[aws.ToString(key)] = aws.ToString(value) }
