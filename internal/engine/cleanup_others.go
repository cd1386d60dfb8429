package engine

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// On an existing cluster, others can use the scenario's namespaces and CRDs, and copy its objects. Teardown leaves what is theirs.
// The functions in this file do nothing on a cluster that the run has created, where cleanup.judge is nil.

func (c *cleanup) isOthers(object *kube.Object) bool {
	return c.judge != nil && c.judge.IsOthers(object)
}

// isReplaced reports whether an object only has the name of one that the scenario wrote.
func (c *cleanup) isReplaced(object *kube.Object) bool {
	return c.judge != nil && !c.cache.ownership.isProvenOwn(object)
}

func (c *cleanup) learn(ctx context.Context, objects []*kube.Object) {
	if c.judge != nil {
		c.judge.Learn(ctx, objects)
	}
}

// keepNamespacesInUse gives up each namespace that holds others' objects. The scenario's objects in it are then removed one by one.
func (c *cleanup) keepNamespacesInUse(ctx context.Context) error {
	if c.judge == nil {
		return nil
	}
	ownership := c.cache.ownership
	c.learn(ctx, c.cache.clusterWide())
	var namespaces, contents []*kube.Object
	var problems []error
	for _, manifest := range c.writer.outside {
		if manifest.GroupVersionKind() != kube.Namespace || !ownership.ownsNamespace(manifest.GetName()) {
			continue
		}
		namespace, inside, err := c.readNamespace(ctx, manifest)
		c.noteProgress()
		c.learn(ctx, append(inside, namespace))
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			problems = append(problems, fmt.Errorf("%s was not deleted, because it may hold others' objects: %w", kube.Describe(manifest), err))
			c.keepNamespace(namespace, inside)
		case c.isReplaced(namespace):
			c.keepNamespace(namespace, inside)
		default:
			namespaces, contents = append(namespaces, namespace), append(contents, inside...)
		}
	}
	for _, namespace := range namespaces {
		if others := c.judge.InNamespace(ctx, namespace, contents); len(others) > 0 {
			c.warnOfKept(namespace, others)
			c.keepNamespace(namespace, contents)
		}
	}
	return errors.Join(problems...)
}

// readNamespace returns the manifest if the namespace cannot be read.
func (c *cleanup) readNamespace(ctx context.Context, manifest *kube.Object) (namespace *kube.Object, contents []*kube.Object, err error) {
	if namespace, err = c.writer.read(ctx, manifest); err != nil {
		return manifest, nil, err
	}
	contents, err = readContents(ctx, c.sandbox.Client(), namespace)
	return namespace, contents, err
}

func (c *cleanup) keepNamespace(namespace *kube.Object, objects []*kube.Object) {
	ownership := c.cache.ownership
	ownership.disown(namespace)
	for _, object := range objects {
		isCaused := func() bool {
			return c.judge.IsCaused(object) && (ownership.wrote(object) || labelsOf(object)[kube.RunLabel] == nil)
		}
		if object.GetNamespace() == namespace.GetName() && (ownership.isProvenOwn(object) || isCaused()) {
			ownership.rememberCreated(object)
			c.writer.outside = append(c.writer.outside, object)
		}
	}
}

// disownOthers keeps teardown from following the labels and the owner references of others' objects.
func (c *cleanup) disownOthers(ctx context.Context, candidates []*kube.Object) {
	if c.judge == nil {
		return
	}
	ownership := c.cache.ownership
	c.learn(ctx, candidates)
	for _, object := range candidates {
		if c.judge.IsOthers(object) {
			ownership.disown(object)
		}
	}
	// A controller may have passed the labels of a copy on to that copy's dependents.
	for _, object := range candidates {
		if len(object.GetOwnerReferences()) > 0 && ownership.wrote(object) && !ownership.isProvenOwn(object) && !ownership.isSoleOwner(object) {
			ownership.disown(object)
		}
	}
}

// detachOthers frees the objects that others have made dependent on the scenario's.
func (c *cleanup) detachOthers(ctx context.Context, family kube.Family) (kube.Family, error) {
	if c.judge == nil {
		return family, nil
	}
	family, detached, err := c.judge.Detach(ctx, family)
	if len(detached) > 0 && err == nil {
		c.warn("teardown kept somebody's %s, and removed its reference to an owner that the scenario created", origin.Describe(detached))
	}
	return family, err
}

// withoutCRDsInUse leaves out the CRDs of which others have objects.
func (c *cleanup) withoutCRDsInUse(ctx context.Context, crds []*kube.Object) (unused []*kube.Object, _ error) {
	if c.judge == nil {
		return crds, nil
	}
	var problems []error
	for _, crd := range crds {
		others, err := c.judge.OfCRD(ctx, crd, func(*kube.Object) bool { return false })
		switch {
		case err != nil:
			problems = append(problems, err)
		case len(others) > 0:
			c.warnOfKept(crd, others)
		default:
			unused = append(unused, crd)
		}
	}
	return unused, errors.Join(problems...)
}

func (c *cleanup) warnOfKept(kept *kube.Object, others []*kube.Object) {
	c.warn("teardown kept %s, because the scenario did not create %s; a sweep removes it once that is gone", kube.Describe(kept), origin.Describe(others))
}
