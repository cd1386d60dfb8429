package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Cluster API's AWS provider and the cloud controller each tag a resource with one of these prefixes and the cluster's name.
const (
	providerPrefix   = "sigs.k8s.io/cluster-api-provider-aws/cluster/"
	controllerPrefix = "kubernetes.io/cluster/"
)

var ownerPrefixes = []string{providerPrefix, controllerPrefix}

// These are the tags that the CSI driver puts on a volume, and their values for the PVC that the "cluster-created" validator creates.
const (
	claimNameTag      = "kubernetes.io/created-for/pvc/name"
	claimNamespaceTag = "kubernetes.io/created-for/pvc/namespace"
	probeNamespace    = "default"
	claimSuffix       = "-seatrial-probe"
)

type tags map[string]string

// cluster is a cluster's name. It is safe in a filter, because it has neither of the wildcards * and ?.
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

// verdict is what the purge does with a resource.
type verdict int

const (
	// foreign means that the resource is unrelated to the cluster. The purge ignores it.
	foreign verdict = iota
	// toDelete means that the resource belongs only to this cluster.
	toDelete
	// borrowed means that the resource has the cluster's tag, with a value other than "owned". The purge keeps it.
	borrowed
	// contested means that the resource is tagged as owned, but also as shared or for another cluster. The purge keeps it and fails.
	contested
	// unknownOwner means that the resource is the volume of a PVC, and its tags name no cluster. The purge keeps it.
	unknownOwner
	// sharedUse means that the resource is tagged for one cluster, but two may depend on it. The purge keeps it and fails.
	sharedUse
)

// explain returns the reason why the purge keeps a resource with this verdict and these tags.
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
	case unknownOwner:
		return "no tag says which cluster its claim was in"
	default:
		return ""
	}
}

func (c cluster) classify(resource tags, isVolume bool) verdict {
	var owned, shared bool
	for _, key := range c.tagKeys() {
		value, tagged := resource[key]
		owned = owned || value == "owned"
		shared = shared || tagged && value != "owned"
	}
	others := c.othersTag(resource) != ""
	switch {
	case owned && (shared || others):
		return contested
	case owned:
		return toDelete
	case shared:
		return borrowed
	case others || !isVolume || resource[claimNameTag] == "":
		return foreign
	case resource[claimNameTag] == string(c)+claimSuffix && resource[claimNamespaceTag] == probeNamespace:
		return toDelete
	}
	return unknownOwner
}
