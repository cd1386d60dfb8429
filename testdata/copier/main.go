// Copier is a small operator that shows what --stale finds. A ConfigMap asks for a number of Secrets, which are deleted with it.
// Each of its two defects passes the scenario as long as all events arrive in time.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

const originLabel = "example.com/copy-of"

var (
	trustsCache       = flag.Bool("trust-cache", false, "a defect: generate the Secrets' names, so that only the cache keeps it from creating more")
	ignoresTombstones = flag.Bool("ignore-tombstones", false, "a defect: ignore a deletion that only a new list has shown")
)

type copier struct {
	client  kubernetes.Interface
	origins listers.ConfigMapLister
	copies  listers.SecretLister
}

func main() {
	flag.Parse()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	ctx, client := context.Background(), kubernetes.NewForConfigOrDie(config)
	factory := informers.NewSharedInformerFactory(client, 0)
	origins := factory.Core().V1().ConfigMaps()
	c := copier{client: client, origins: origins.Lister(), copies: factory.Core().V1().Secrets().Lister()}
	if _, err := origins.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(deleted any) { c.deleteCopies(ctx, deleted) }}); err != nil {
		log.Fatal(err)
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	wait.UntilWithContext(ctx, c.createCopies, time.Second)
}

func (c copier) createCopies(ctx context.Context) {
	// A lister returns no error.
	origins, _ := c.origins.List(labels.Everything())
	for _, origin := range origins {
		own := labels.Set{originLabel: origin.Name}
		wanted, _ := strconv.Atoi(origin.Data["copies"])
		existing, _ := c.copies.Secrets(origin.Namespace).List(own.AsSelector())
		for i := len(existing); i < wanted; i++ {
			meta := metav1.ObjectMeta{Name: fmt.Sprint(origin.Name, "-", i), Labels: own}
			if *trustsCache {
				meta.Name, meta.GenerateName = "", origin.Name+"-"
			}
			_, err := c.client.CoreV1().Secrets(origin.Namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta}, metav1.CreateOptions{})
			if err != nil && !apierrors.IsAlreadyExists(err) {
				log.Print(err)
			}
		}
	}
}

func (c copier) deleteCopies(ctx context.Context, deleted any) {
	if tombstone, isTombstone := deleted.(cache.DeletedFinalStateUnknown); isTombstone && !*ignoresTombstones {
		deleted = tombstone.Obj
	}
	if origin, ok := deleted.(*corev1.ConfigMap); ok {
		own := metav1.ListOptions{LabelSelector: labels.Set{originLabel: origin.Name}.String()}
		if err := c.client.CoreV1().Secrets(origin.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, own); err != nil {
			log.Print(err)
		}
	}
}
