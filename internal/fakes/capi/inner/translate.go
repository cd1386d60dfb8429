package inner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

var (
	discoveryPath  = regexp.MustCompile(`^/(version|api(/v1)?|apis(/[^/]+){0,2})?$`)
	namespacedPath = regexp.MustCompile(`^(/(?:api|apis/[^/]+)/[^/]+/namespaces/)([^/]+/.+)$`)
	// Volumes need no prefix: each is named after its claim's UID, which only its own cluster knows.
	volumePath = regexp.MustCompile(`^/api/v1/persistentvolumes/pvc-[^/]+$`)
)

const nodesPath = "/api/v1/nodes"

// outerPath translates a request's path to the path on the simulation's API server. It narrows a list of Nodes to the cluster's own.
func (c *cluster) outerPath(request *http.Request) (string, error) {
	path, query := request.URL.Path, request.URL.Query()
	switch parts := namespacedPath.FindStringSubmatch(path); {
	case path == nodesPath && request.Method == http.MethodGet:
		query.Set("labelSelector", strings.Trim(query.Get("labelSelector")+","+labels.Set(NodeLabels(c.prefix)).String(), ","))
		request.URL.RawQuery = query.Encode()
		return path, nil
	case strings.HasPrefix(path, nodesPath+"/"+c.prefix):
		return path, nil
	case query.Has("watch"):
		return "", errors.New("a watch")
	case parts != nil:
		return parts[1] + c.prefix + parts[2], nil
	case discoveryPath.MatchString(path), volumePath.MatchString(path),
		path == "/api/v1/persistentvolumes" && strings.HasPrefix(query.Get("fieldSelector"), "metadata.name=pvc-"):
		return path, nil
	}
	return "", fmt.Errorf("%s, which is in no namespace", path)
}

func (c *cluster) translateRequest(request *http.Request) (err error) {
	request.URL.Path, err = c.outerPath(request)
	if err != nil || request.Method != http.MethodPost && request.Method != http.MethodPut {
		return err
	}
	request.Body, request.ContentLength, err = rewrite(request.Body, func(object *kube.Object) (err error) {
		if namespace := object.GetNamespace(); namespace != "" {
			object.SetNamespace(c.prefix + namespace)
		}
		if object.GroupVersionKind() == kube.Pod && request.Method == http.MethodPost {
			err = gatePod(object)
		}
		return err
	})
	return err
}

func (c *cluster) translateResponse(response *http.Response) (err error) {
	strip := func(object *kube.Object) { object.SetNamespace(strings.TrimPrefix(object.GetNamespace(), c.prefix)) }
	if !namespacedPath.MatchString(response.Request.URL.Path) || response.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	response.Body, response.ContentLength, err = rewrite(response.Body, func(object *kube.Object) error {
		strip(object)
		for _, item := range kube.Entries(object, "items") {
			strip(item)
		}
		return nil
	})
	response.Header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	return err
}

func rewrite(body io.ReadCloser, change func(*kube.Object) error) (io.ReadCloser, int64, error) {
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return http.NoBody, 0, err
	}
	object := &kube.Object{}
	if err := utiljson.Unmarshal(data, &object.Object); err != nil {
		return http.NoBody, 0, err
	}
	if err := change(object); err != nil {
		return http.NoBody, 0, err
	}
	data, err = json.Marshal(object.Object)
	return io.NopCloser(bytes.NewReader(data)), int64(len(data)), err
}

const claimsAnnotation = "seatrial.test/claims"

// gatePod adds a scheduling gate, so that a workload cluster's pod never runs on the simulation's nodes.
// It also moves the pod's claims into an annotation, because the fake scheduler refuses pods that have claims.
func gatePod(object *kube.Object) error {
	pod, err := kube.Typed[corev1.Pod](object)
	if err != nil {
		return err
	}
	var claims []string
	for i, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
			pod.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, claimsAnnotation, strings.Join(claims, " "))
	pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "seatrial.test/workload-cluster"})
	gated, err := kube.Untyped(kube.Pod, pod)
	object.Object = gated.Object
	return err
}

// Claims returns the names of the claims that a workload cluster's pod mounts.
func Claims(pod *corev1.Pod) []string { return strings.Fields(pod.Annotations[claimsAnnotation]) }
