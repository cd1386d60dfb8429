// Turnstile is a small scheduler, which shows what a component.yaml must say about one. A queue is a ConfigMap with a quota of CPU.
// Once a second it resumes the suspended Jobs of each queue, oldest first, until one does not fit.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const queueLabel = "example.com/queue"

var overbooks = flag.Bool("overbook", false, "a defect: count only one pod of each Job")

func main() {
	flag.Parse()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	client := kubernetes.NewForConfigOrDie(config)
	wait.UntilWithContext(context.Background(), func(ctx context.Context) {
		if err := admit(ctx, client); err != nil {
			log.Print(err)
		}
	}, time.Second)
}

func admit(ctx context.Context, client kubernetes.Interface) error {
	jobs, err := client.BatchV1().Jobs(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: queueLabel})
	if err != nil {
		return err
	}
	slices.SortFunc(jobs.Items, func(a, b batchv1.Job) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	used := map[types.NamespacedName]int64{}
	for _, job := range jobs.Items {
		if !*job.Spec.Suspend && job.Status.CompletionTime == nil {
			used[queueOf(job)] += millicores(job)
		}
	}
	queues, err := client.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	if err != nil {
		return err
	}
	quotas := map[types.NamespacedName]int64{}
	for _, queue := range queues.Items {
		if quota, err := resource.ParseQuantity(queue.Data["cpu"]); err == nil {
			quotas[types.NamespacedName{Namespace: queue.Namespace, Name: queue.Name}] = quota.MilliValue()
		}
	}
	for _, job := range slices.DeleteFunc(jobs.Items, func(job batchv1.Job) bool { return !*job.Spec.Suspend }) {
		// A Job that does not fit counts too, and so holds up those behind it.
		used[queueOf(job)] += millicores(job)
		if used[queueOf(job)] > quotas[queueOf(job)] {
			continue
		}
		if _, err := client.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, []byte(`{"spec":{"suspend":false}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func queueOf(job batchv1.Job) types.NamespacedName {
	return types.NamespacedName{Namespace: job.Namespace, Name: job.Labels[queueLabel]}
}

func millicores(job batchv1.Job) int64 {
	each := job.Spec.Template.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	if *overbooks {
		return each
	}
	return each * int64(*job.Spec.Parallelism)
}
