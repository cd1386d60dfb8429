// Package services does the work of the cluster's name server and of kube-proxy, for pods that run as processes.
package services

import (
	"context"
	"net"
	"regexp"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// ServeNames listens on an address and answers DNS queries for Services and their pods, until the context ends.
func ServeNames(ctx context.Context, client kubernetes.Interface, address string) error {
	socket, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	server := &dns.Server{PacketConn: socket, Handler: dns.HandlerFunc(func(out dns.ResponseWriter, query *dns.Msg) {
		_ = out.WriteMsg(answer(ctx, client, query))
	})}
	go func() { _ = server.ActivateAndServe() }()
	return nil
}

// answer reads only the first question, because the server rejects a query that does not have exactly one.
func answer(ctx context.Context, client kubernetes.Interface, query *dns.Msg) *dns.Msg {
	reply, question := new(dns.Msg).SetReply(query), query.Question[0]
	reply.Authoritative, reply.RecursionAvailable = true, true
	switch addresses, err := resolve(ctx, client, strings.ToLower(question.Name)); {
	case err != nil && !apierrors.IsNotFound(err):
		reply.Rcode = dns.RcodeServerFailure
	case len(addresses) == 0:
		reply.Rcode = dns.RcodeNameError
	case question.Qtype == dns.TypeA:
		for _, address := range addresses {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.ParseIP(address)})
		}
	}
	return reply
}

var serviceName = regexp.MustCompile(`^(?:([^.]+)\.)?([^.]+)\.([^.]+)\.svc\.cluster\.local\.$`)

func resolve(ctx context.Context, client kubernetes.Interface, name string) (addresses []string, _ error) {
	parts := serviceName.FindStringSubmatch(name)
	if parts == nil {
		return nil, nil
	}
	host := parts[1]
	service, err := client.CoreV1().Services(parts[3]).Get(ctx, parts[2], metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if hasAddress(service) && host == "" {
		return []string{service.Spec.ClusterIP}, nil
	}
	endpoints, err := readyEndpoints(ctx, client, service)
	for _, endpoint := range endpoints {
		if host == "" || host == ptr.Deref(endpoint.Hostname, "") {
			addresses = append(addresses, endpoint.Addresses[0])
		}
	}
	return addresses, err
}

func hasAddress(service *corev1.Service) bool { return net.ParseIP(service.Spec.ClusterIP) != nil }

type endpoint struct {
	discoveryv1.Endpoint
	ports []discoveryv1.EndpointPort
}

func readyEndpoints(ctx context.Context, client kubernetes.Interface, service *corev1.Service) (ready []endpoint, _ error) {
	list, err := client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return nil, err
	}
	for _, slice := range list.Items {
		for _, each := range slice.Endpoints {
			if ptr.Deref(each.Conditions.Ready, true) {
				ready = append(ready, endpoint{each, slice.Ports})
			}
		}
	}
	return ready, nil
}
