package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A cluster's name follows these in the keys of the tags of Cluster API's provider and of the cloud controller.
const (
	providerPrefix   = "sigs.k8s.io/cluster-api-provider-aws/cluster/"
	controllerPrefix = "kubernetes.io/cluster/"
)

var ownerPrefixes = []string{providerPrefix, controllerPrefix}

// The CSI driver's tags, and what they hold for the claim that the validator cluster-created makes.
const (
	claimNameTag      = "kubernetes.io/created-for/pvc/name"
	claimNamespaceTag = "kubernetes.io/created-for/pvc/namespace"
	probeNamespace    = "default"
	claimSuffix       = "-seatrial-probe"
)

type tags map[string]string

// cluster is a name that is safe in a filter, where * and ? would be wildcards.
type cluster string

var clusterName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)

func parseCluster(name string) (cluster, error) {
	if !clusterName.MatchString(name) {
		return "", fmt.Errorf("--cluster-name must be a cluster's whole name, of lower-case letters, digits, - and ., and is %q", name)
	}
	return cluster(name), nil
}

func (c cluster) tagKeys() (keys []string) {
	for _, prefix := range ownerPrefixes {
		keys = append(keys, prefix+string(c))
	}
	return keys
}

// othersTag returns a tag that names another cluster, as KEY=VALUE, or "".
func (c cluster) othersTag(resource tags) string {
	for _, key := range slices.Sorted(maps.Keys(resource)) {
		for _, prefix := range ownerPrefixes {
			if name, isOwnerTag := strings.CutPrefix(key, prefix); isOwnerTag && name != string(c) {
				return key + "=" + resource[key]
			}
		}
	}
	return ""
}

// verdict is what becomes of a resource.
type verdict int

const (
	foreign verdict = iota
	doomed
	// borrowed is tagged for the cluster, but not as owned.
	borrowed
	// contested is owned, but also shared or another cluster's. It stays, and the purge fails.
	contested
	// unproven is a claim's volume that no tag gives to any cluster.
	unproven
	// entangled is what two clusters may depend on, though it is tagged for one. It stays, and the purge fails.
	entangled
)

// explain says why a resource's tags keep it.
func (c cluster) explain(v verdict, resource tags) string {
	switch v {
	case borrowed:
		return "it is tagged shared"
	case contested:
		tag := c.othersTag(resource)
		for _, key := range c.tagKeys() {
			if value, has := resource[key]; has && value != "owned" {
				tag = key + "=" + value
			}
		}
		return "it is owned, but also tagged " + tag + "; if no cluster needs it any more, remove that tag and purge again"
	case unproven:
		return "no tag says which cluster its claim was in"
	default:
		return ""
	}
}

func (c cluster) judge(resource tags, isVolume bool) verdict {
	var owned, lent, others bool
	for key, value := range resource {
		for _, prefix := range ownerPrefixes {
			switch name, isOwnerTag := strings.CutPrefix(key, prefix); {
			case !isOwnerTag:
			case name != string(c):
				others = true
			case value == "owned":
				owned = true
			default:
				lent = true
			}
		}
	}
	switch {
	case owned && (lent || others):
		return contested
	case owned:
		return doomed
	case lent:
		return borrowed
	case others || !isVolume || resource[claimNameTag] == "":
		return foreign
	case resource[claimNameTag] == string(c)+claimSuffix && resource[claimNamespaceTag] == probeNamespace:
		return doomed
	}
	return unproven
}
