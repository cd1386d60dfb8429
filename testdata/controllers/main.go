// Command stand is each program of the component in this folder. It uses only the standard library, so that it builds in a moment.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	account     = "/var/run/secrets/kubernetes.io/serviceaccount/"
	deployments = "/apis/apps/v1/namespaces/stand/deployments"
	leases      = "/apis/coordination.k8s.io/v1/namespaces/stand/leases"
	worker      = `{"metadata": {"name": "worker"}, "spec": {"selector": {"matchLabels": {"app": "worker"}}, "template": {"metadata": {"labels": {"app": "worker"}},
		"spec": {"containers": [{"name": "main", "image": "example.com/stand", "command": ["/stand", "worker"]}]}}}}`
)

// object has the fields of every kind that the programs read.
type object struct {
	Metadata struct{ Name, Namespace, ResourceVersion string }
	Spec     struct {
		Replicas, Size int
		HolderIdentity string
		RenewTime      time.Time
	}
	Status struct{ Phase string }
	Items  []object
}

var client *http.Client

func main() {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(account + "ca.crt")))
	client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	host, _ := os.Hostname()
	log.Printf("%s runs on %s at the level %q", os.Args[1], host, os.Getenv("LEVEL"))
	switch os.Args[1] {
	case "init":
		// The manager's pod must wait for this Secret for longer than a failing controller gets.
		time.Sleep(12 * time.Second)
		call("POST", "/api/v1/namespaces/stand/secrets", `{"metadata": {"name": "key"}}`)
	case "operator":
		call("POST", "/apis/example.com/v1/pools", `{"apiVersion": "example.com/v1", "kind": "Pool", "metadata": {"name": "default"}, "spec": {"size": 1}}`)
		repeat(ctx, keepWorker)
	case "manager":
		manage(ctx, host)
	default:
		out, err := exec.Command("greet", "the worker").Output()
		log.Print(string(out), err)
		<-ctx.Done()
	}
	log.Print("stopping")
}

func keepWorker() {
	if found, exists := call("GET", deployments+"/worker", ""); !exists {
		call("POST", deployments, worker)
	} else if found.Spec.Replicas != 1 {
		call("PATCH", deployments+"/worker", `{"spec": {"replicas": 1}}`)
	}
}

// manage gives each Widget the phase that the configuration had at the start, while this replica leads.
func manage(ctx context.Context, host string) {
	phase := read("/config/phase")
	pool, _ := call("GET", "/apis/example.com/v1/pools/default", "")
	log.Printf("the Pool had the size %d at the start", pool.Spec.Size)
	var handled atomic.Int64
	http.HandleFunc("/metrics", func(out http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(out, "stand_handled_total %d\nstand_phase{name=%q} 1\nstand_phase{name=\"other\"} 0.5\n", handled.Load(), phase)
	})
	go func() { log.Fatal(http.ListenAndServe(":8080", nil)) }()
	// Each replica also has a Lease of its own, which does not make it the leader.
	call("POST", leases, fmt.Sprintf(`{"metadata": {"name": "member-%s"}, "spec": {"holderIdentity": %[1]q}}`, host))
	led := false
	repeat(ctx, func() {
		if leads := lead(host); !leads && led {
			log.Fatal("the Lease is lost")
		} else if led = leads; !leads {
			return
		}
		widgets, _ := call("GET", "/apis/example.com/v1/widgets", "")
		for _, widget := range widgets.Items {
			path := "/apis/example.com/v1/namespaces/" + widget.Metadata.Namespace + "/widgets/" + widget.Metadata.Name + "/status"
			if widget.Status.Phase != "" {
				continue
			}
			if _, ok := call("PATCH", path, fmt.Sprintf(`{"status": {"phase": %q}}`, phase)); ok {
				handled.Add(1)
			}
		}
	})
}

// lead takes or renews the Lease, unless another host has renewed it in the last three seconds.
func lead(host string) bool {
	lease, exists := call("GET", leases+"/manager", "")
	if !exists {
		call("POST", leases, `{"metadata": {"name": "manager"}}`)
	}
	if !exists || lease.Spec.HolderIdentity != host && time.Since(lease.Spec.RenewTime) < 3*time.Second {
		return false
	}
	_, ok := call("PATCH", leases+"/manager", fmt.Sprintf(`{"metadata": {"resourceVersion": %q}, "spec": {"holderIdentity": %q, "renewTime": %q}}`,
		lease.Metadata.ResourceVersion, host, time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
	return ok
}

func repeat(ctx context.Context, work func()) {
	for ctx.Err() == nil {
		work()
		select {
		case <-ctx.Done():
		case <-time.After(time.Second / 2):
		}
	}
}

// call sends a request to the API server, and reports whether it has succeeded.
func call(method, path, body string) (found object, ok bool) {
	server := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	request, err := http.NewRequest(method, "https://"+server+path, strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+read(account+"token"))
	if request.Header.Set("Content-Type", "application/json"); method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := client.Do(request)
	if err != nil {
		return found, false
	}
	defer response.Body.Close()
	return found, json.NewDecoder(response.Body).Decode(&found) == nil && response.StatusCode < http.StatusMultipleChoices
}

func read(file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		log.Fatal(err)
	}
	return string(text)
}
