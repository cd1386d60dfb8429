package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	motoPackage = "moto=5.1.22"
	motoRegion  = "us-west-2"
)

// motoCommand uses the moto on PATH, or else installs one into the user's cache folder.
func motoCommand(t *testing.T, args ...string) *exec.Cmd {
	if program, err := exec.LookPath("moto_server"); err == nil {
		return exec.CommandContext(t.Context(), program, args...)
	}
	home, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(home, "seatrial", strings.ReplaceAll(motoPackage, "=", "-"))
	marker := filepath.Join(dir, ".complete")
	if _, err := os.Stat(marker); err != nil {
		require.NoError(t, os.RemoveAll(dir))
		out, err := exec.CommandContext(t.Context(), "micromamba",
			"create", "--quiet", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge", motoPackage).CombinedOutput()
		require.NoError(t, err, "this test needs moto_server or micromamba on PATH\n%s", out)
		require.NoError(t, os.WriteFile(marker, nil, 0o644))
	}
	return exec.CommandContext(t.Context(), filepath.Join(dir, "bin", "python"), append([]string{"-m", "moto.server"}, args...)...)
}

func startMoto(t *testing.T) *url.URL {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	require.NoError(t, listener.Close())
	moto := motoCommand(t, "--host", address.Hostname(), "--port", address.Port())
	moto.Env = append(os.Environ(), "MOTO_EC2_LOAD_DEFAULT_AMIS=false")
	require.NoError(t, moto.Start())
	t.Cleanup(func() { _ = moto.Wait() })
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", address.Host)
		return err == nil && connection.Close() == nil
	}, 2*time.Minute, 50*time.Millisecond, "moto does not listen")
	return address
}

// throttling starts a proxy that throttles every seventh request, with the error format of the API that was called.
func throttling(t *testing.T, target *url.URL) (address string, refused *atomic.Int64) {
	var requests atomic.Int64
	refused = &atomic.Int64{}
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if requests.Add(1)%7 != 0 {
			proxy.ServeHTTP(out, in)
			return
		}
		refused.Add(1)
		out.WriteHeader(http.StatusBadRequest)
		if strings.Contains(in.Header.Get("Authorization"), "/ec2/") {
			fmt.Fprint(out, "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>")
		} else {
			fmt.Fprint(out, "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, refused
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tagging(kind types.ResourceType, all tags) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: kind, Tags: ec2Tags(all)}}
}

func createVolume(t *testing.T, a *account, all tags) *string {
	input := &ec2.CreateVolumeInput{AvailabilityZone: new(motoRegion + "a"), Size: aws.Int32(1), TagSpecifications: tagging("volume", all)}
	return must(a.ec2.CreateVolume(t.Context(), input)).VolumeId
}

// createCluster creates one resource of each type that a cluster has, and returns their IDs.
func createCluster(t *testing.T, a *account, name string) []string {
	ctx, provider, controller := t.Context(), tags{providerTag + name: "owned"}, tags{controllerTag + name: "owned"}
	vpc := must(a.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: tagging("vpc", provider)})).Vpc.VpcId
	subnet := must(a.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
		VpcId: vpc, CidrBlock: new("10.0.0.0/24"), AvailabilityZone: new(motoRegion + "a"), TagSpecifications: tagging("subnet", provider),
	})).Subnet.SubnetId
	gateway := must(a.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{
		TagSpecifications: tagging("internet-gateway", provider),
	})).InternetGateway.InternetGatewayId
	must(a.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: gateway, VpcId: vpc}))
	table := must(a.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc, TagSpecifications: tagging("route-table", provider)})).RouteTable.RouteTableId
	must(a.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: subnet}))
	var groups []string
	for role, with := range map[string]tags{"node": provider, "elb": controller} {
		groups = append(groups, *must(a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			GroupName: new(name + "-" + role), Description: &role, VpcId: vpc, TagSpecifications: tagging("security-group", with),
		})).GroupId)
	}
	for i := range groups {
		rules := []types.IpPermission{{
			IpProtocol: new("tcp"), FromPort: aws.Int32(80), ToPort: aws.Int32(80), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: &groups[1-i]}},
		}}
		must(a.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &groups[i], IpPermissions: rules}))
		must(a.ec2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: &groups[i], IpPermissions: rules}))
	}
	address := must(a.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: "vpc", TagSpecifications: tagging("elastic-ip", provider)})).AllocationId
	nat := must(a.ec2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
		SubnetId: subnet, AllocationId: address, TagSpecifications: tagging("natgateway", provider),
	})).NatGateway.NatGatewayId
	card := must(a.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{
		SubnetId: subnet, TagSpecifications: tagging("network-interface", provider),
	})).NetworkInterface.NetworkInterfaceId
	machine := must(a.ec2.RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: new("ami-12345678"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: subnet, TagSpecifications: tagging("instance", provider),
	})).Instances[0].InstanceId
	probe := createVolume(t, a, claimOf(name+claimSuffix, probeNamespace))
	must(a.ec2.AttachVolume(ctx, &ec2.AttachVolumeInput{VolumeId: probe, InstanceId: machine, Device: new("/dev/sdf")}))

	// The cloud controller names a balancer after its Service's UID.
	classic := fmt.Sprintf("x%x", name)
	must(a.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		LoadBalancerName: &classic, Subnets: []string{*subnet}, SecurityGroups: groups, Tags: elbTags(controller),
		Listeners: []elbtypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: aws.Int32(80)}},
	}))
	balancer := must(a.elbv2.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
		Name: new(name + "-apiserver"), Type: "network", Subnets: []string{*subnet}, Tags: elbv2Tags(provider),
	})).LoadBalancers[0].LoadBalancerArn
	targets := must(a.elbv2.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
		Name: new(name + "-targets"), Protocol: "TCP", Port: aws.Int32(6443), VpcId: vpc, Tags: elbv2Tags(provider),
	})).TargetGroups[0].TargetGroupArn
	must(a.elbv2.CreateListener(ctx, &elbv2.CreateListenerInput{
		LoadBalancerArn: balancer, Protocol: "TCP", Port: aws.Int32(6443), DefaultActions: []elbv2types.Action{{Type: "forward", TargetGroupArn: targets}},
	}))
	return append(groups, aws.ToStringSlice([]*string{
		vpc, subnet, gateway, table, address, nat, card, machine, probe, createVolume(t, a, controller), &classic, balancer, targets,
	})...)
}

// existing reads the whole account, without using the purge's listing code. It maps each ID to the resource's attachments.
func existing(t *testing.T, a *account) map[string]any {
	ctx, all := t.Context(), map[string]any{}
	for _, v := range must(a.ec2.DescribeVpcs(ctx, nil)).Vpcs {
		all[*v.VpcId] = nil
	}
	for _, s := range must(a.ec2.DescribeSubnets(ctx, nil)).Subnets {
		all[*s.SubnetId] = nil
	}
	for _, g := range must(a.ec2.DescribeInternetGateways(ctx, nil)).InternetGateways {
		all[*g.InternetGatewayId] = g.Attachments
	}
	for _, table := range must(a.ec2.DescribeRouteTables(ctx, nil)).RouteTables {
		all[*table.RouteTableId] = table.Associations
	}
	for _, g := range must(a.ec2.DescribeSecurityGroups(ctx, nil)).SecurityGroups {
		all[*g.GroupId] = append(g.IpPermissions, g.IpPermissionsEgress...)
	}
	for _, address := range must(a.ec2.DescribeAddresses(ctx, nil)).Addresses {
		all[*address.AllocationId] = address.AssociationId
	}
	for _, g := range must(a.ec2.DescribeNatGateways(ctx, nil)).NatGateways {
		if g.State != "deleted" {
			all[*g.NatGatewayId] = g.State
		}
	}
	for _, i := range must(a.ec2.DescribeNetworkInterfaces(ctx, nil)).NetworkInterfaces {
		all[*i.NetworkInterfaceId] = nil
	}
	for _, r := range must(a.ec2.DescribeInstances(ctx, nil)).Reservations {
		if i := r.Instances[0]; i.State.Name != "terminated" {
			all[*i.InstanceId] = i.State.Name
		}
	}
	for _, v := range must(a.ec2.DescribeVolumes(ctx, nil)).Volumes {
		all[*v.VolumeId] = v.State
	}
	for _, b := range must(a.elb.DescribeLoadBalancers(ctx, nil)).LoadBalancerDescriptions {
		all[*b.LoadBalancerName] = nil
	}
	for _, b := range must(a.elbv2.DescribeLoadBalancers(ctx, nil)).LoadBalancers {
		all[*b.LoadBalancerArn] = nil
	}
	for _, g := range must(a.elbv2.DescribeTargetGroups(ctx, nil)).TargetGroups {
		all[*g.TargetGroupArn] = g.LoadBalancerArns
	}
	return all
}

func TestAgainstMoto(t *testing.T) {
	moto := startMoto(t)
	t.Setenv("AWS_ENDPOINT_URL", moto.String())
	a := newAccount(must(config.LoadDefaultConfig(t.Context(), config.WithRegion(motoRegion))), "")
	createCluster(t, a, "ab")
	shared := *createVolume(t, a, tags{controllerTag + "a": "shared"})
	unclaimed := *createVolume(t, a, claimOf("a-database", probeNamespace))
	others := existing(t, a)
	ours := createCluster(t, a, "a")
	before := existing(t, a)

	throttled, refused := throttling(t, moto)
	t.Setenv("AWS_ENDPOINT_URL", throttled)
	try := func(args ...string) (string, error) {
		var out strings.Builder
		err := run(t.Context(), append(args, "--cluster-name=a", "--region="+motoRegion, "--pause=1ms", "--patience=50ms"), &out)
		return out.String(), err
	}
	purge := func(args ...string) string {
		out, err := try(args...)
		require.NoError(t, err, out)
		return out
	}

	plan := purge()
	assert.Equal(t, before, existing(t, a), "a plan changes nothing")
	assert.Equal(t, len(ours), strings.Count(plan, "\ndelete  "), plan)
	for _, id := range ours {
		assert.Contains(t, before, id)
		assert.Contains(t, plan, " "+id+"\n")
	}
	assert.Contains(t, plan, "keep    volume "+shared)
	assert.Contains(t, plan, "keep    volume "+unclaimed)

	// A hosted cluster's worker makes the purge keep the network, and the load balancer that may belong to that cluster.
	subnet := ours[slices.IndexFunc(ours, func(id string) bool { return strings.HasPrefix(id, "subnet-") })]
	guest := must(a.ec2.RunInstances(t.Context(), &ec2.RunInstancesInput{
		ImageId: new("ami-12345678"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: &subnet,
		TagSpecifications: tagging("instance", tags{providerTag + "guest": "owned"}),
	})).Instances[0].InstanceId
	_, err := try("--confirm")
	require.ErrorContains(t, err, "9 resources of a remain")
	lent := existing(t, a)
	for _, id := range ours {
		kind, _, _ := strings.Cut(id, "-")
		if attachments, kept := lent[id]; slices.Contains(strings.Fields("vpc subnet igw rtb nat eipalloc sg x61"), kind) {
			assert.True(t, kept, id)
			assert.Equal(t, before[id], attachments, id)
		} else {
			assert.False(t, kept, id)
		}
	}
	must(a.ec2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{*guest}}))

	purge("--confirm")
	after := existing(t, a)
	for _, id := range ours {
		assert.NotContains(t, after, id)
	}
	for id, attachments := range others {
		if assert.Contains(t, after, id, "the other cluster is untouched") {
			assert.Equal(t, attachments, after[id], id)
		}
	}
	assert.NotContains(t, purge("--confirm", "--expect-nothing"), "delete")

	leaked := *createVolume(t, a, claimOf("a"+claimSuffix, probeNamespace))
	_, err = try("--confirm", "--expect-nothing")
	assert.EqualError(t, err, "a leaked 1 resources, which the purge had to delete:\n  volume "+leaked)
	assert.NotContains(t, existing(t, a), leaked)
	assert.Positive(t, refused.Load())
}
