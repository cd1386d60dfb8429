// Greeter is a small operator. It writes a ConfigMap for each Greeting, and its webhook refuses a name without a capital letter.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const fieldOwner = client.FieldOwner("greeter")

var (
	salutation  = flag.String("salutation", "Hello", "the word that each greeting begins with")
	probeAddr   = flag.String("health-probe-bind-address", ":8081", "the address of the readiness probe")
	webhookHost = flag.String("webhook-host", "", "the address of the webhook server; empty means all")
	webhookPort = flag.Int("webhook-port", 9443, "the port of the webhook server")
	leaderElect = flag.Bool("leader-elect", false, "work only while holding the Lease greeter")
	certDir     = flag.String("cert-dir", "", "the folder with the webhook server's tls.crt and tls.key")
)

func main() {
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	scheme.Scheme.AddKnownTypes(groupVersion, &Greeting{}, &GreetingList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		HealthProbeBindAddress: *probeAddr,
		LeaderElection:         *leaderElect,
		LeaderElectionID:       "greeter",
		Metrics:                metrics.Options{BindAddress: "0"},
		WebhookServer:          webhook.NewServer(webhook.Options{Host: *webhookHost, Port: *webhookPort, CertDir: *certDir}),
	})
	if err != nil {
		return err
	}
	greeter := &reconciler{client: manager.GetClient(), salutation: *salutation}
	if err := ctrl.NewControllerManagedBy(manager).For(&Greeting{}).Owns(&corev1.ConfigMap{}).Complete(greeter); err != nil {
		return err
	}
	if err := ctrl.NewWebhookManagedBy(manager, &Greeting{}).WithValidator(validator{}).Complete(); err != nil {
		return err
	}
	if err := manager.AddReadyzCheck("webhook", manager.GetWebhookServer().StartedChecker()); err != nil {
		return err
	}

	// After the signal, the manager keeps running until the shutdown is recorded.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		defer stop()
		if err := recordShutdown(running, manager.GetClient()); err != nil {
			log.Print("cannot record the shutdown: ", err)
		}
	})
	return manager.Start(running)
}

// recordShutdown writes this pod's name into the ConfigMap last-shutdown. If a pod is gone and the ConfigMap does not name it, the pod crashed.
func recordShutdown(ctx context.Context, c client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	record := corev1ac.ConfigMap("last-shutdown", os.Getenv("POD_NAMESPACE")).WithData(map[string]string{"pod": os.Getenv("POD_NAME")})
	return c.Apply(ctx, record, fieldOwner, client.ForceOwnership)
}
