package yunikorn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

const domain = "yunikorn.apache.org/"

// The scheduler name, labels and annotations through which pods and namespaces configure YuniKorn.
const (
	SchedulerName = "yunikorn"
	// ApplicationKey is the label or annotation that names a pod's application.
	ApplicationKey = domain + "app-id"
	// GroupAnnotation names the task group of a gang's pod or placeholder.
	GroupAnnotation = domain + "task-group-name"
	// EnableAnnotation, if it is "false", makes the admission controller ignore a namespace.
	EnableAnnotation = domain + "namespace.enableYuniKorn"

	queueKey              = domain + "queue"
	groupsAnnotation      = domain + "task-groups"
	policyAnnotation      = domain + "schedulingPolicyParameters"
	quotaAnnotation       = domain + "namespace.quota"
	placeholderAnnotation = "internal." + domain + "placeholder"
)

const defaultTimeout = 15 * time.Minute

// IsPlaceholder reports whether a pod only reserves capacity for a member of a gang.
func IsPlaceholder(pod metav1.Object) bool {
	return pod.GetAnnotations()[placeholderAnnotation] == "true"
}

func applicationID(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[ApplicationKey], pod.Annotations[ApplicationKey], pod.Labels["applicationId"], pod.Labels["spark-app-selector"],
		"yunikorn-"+pod.Namespace+"-autogen")
}

func groupOf(pod *corev1.Pod) string { return pod.Annotations[GroupAnnotation] }

// taskGroup is a set of a gang's members that have the same requests and placement.
type taskGroup struct {
	Name                      string                            `json:"name"`
	MinMember                 int32                             `json:"minMember"`
	MinResource               corev1.ResourceList               `json:"minResource"`
	Labels                    map[string]string                 `json:"labels"`
	Annotations               map[string]string                 `json:"annotations"`
	NodeSelector              map[string]string                 `json:"nodeSelector"`
	Tolerations               []corev1.Toleration               `json:"tolerations"`
	Affinity                  *corev1.Affinity                  `json:"affinity"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
}

// parseGroups parses the task-groups annotation. On an error it returns no groups, so the pods are scheduled as ordinary ones.
func parseGroups(text string) ([]taskGroup, error) {
	if text == "" {
		return nil, nil
	}
	var groups []taskGroup
	if err := json.Unmarshal([]byte(text), &groups); err != nil {
		return nil, err
	}
	for i, group := range groups {
		if group.Name == "" || group.MinMember <= 0 || group.MinResource == nil {
			return nil, fmt.Errorf("task group %d needs a name, a minMember above 0 and a minResource", i+1)
		}
	}
	return groups, nil
}

// gangSize returns the total requests of a gang's placeholders.
func gangSize(groups []taskGroup) capacity.Amounts {
	size := capacity.Amounts{}
	for _, group := range groups {
		size.Add(capacity.Of(group.MinResource), int64(group.MinMember))
		size[corev1.ResourcePods] += int64(group.MinMember)
	}
	return size
}

// policy says how long a gang waits for its placeholders, and whether it then fails or continues as ordinary pods.
type policy struct {
	timeout time.Duration
	hard    bool
}

func parsePolicy(text string) policy {
	p := policy{timeout: defaultTimeout}
	for pair := range strings.SplitSeq(text, " ") {
		switch key, value, _ := strings.Cut(pair, "="); key {
		case "gangSchedulingStyle":
			p.hard = value == "Hard"
		case "placeholderTimeoutInSeconds":
			if seconds, err := strconv.ParseInt(value, 10, 64); err == nil && seconds > 0 {
				p.timeout = time.Duration(min(seconds, math.MaxInt32)) * time.Second
			}
		}
	}
	return p
}

// quota is a queue's limit for each resource. A resource without an entry is unlimited.
type quota capacity.Amounts

// parseQuota returns nil, which means no limit, if the text is invalid or all its amounts are zero.
func parseQuota(text string) quota {
	// The values must be strings. A ResourceList also accepts JSON numbers, so the text is decoded into both types.
	var texts map[string]string
	var list corev1.ResourceList
	if json.Unmarshal([]byte(text), &texts) != nil || json.Unmarshal([]byte(text), &list) != nil {
		return nil
	}
	for _, quantity := range list {
		if !quantity.IsZero() {
			return quota(capacity.Of(list))
		}
	}
	return nil
}

func (q quota) allows(used, wanted capacity.Amounts) bool {
	for name, limit := range q {
		if wanted[name] > 0 && used[name]+wanted[name] > limit {
			return false
		}
	}
	return true
}
