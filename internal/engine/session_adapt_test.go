package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestAddOptOutAnnotations(t *testing.T) {
	type annotations = map[string]string
	all := []*component.Component{{File: component.File{OptOutAnnotations: annotations{"enable": "false"}}}}
	for name, tc := range map[string]struct {
		kind      kube.Kind
		needed    []*component.Component
		own, want annotations
	}{
		"a namespace":            {kube.Namespace, nil, annotations{"a": "b"}, annotations{"a": "b", "enable": "false"}},
		"one that says its own":  {kube.Namespace, nil, annotations{"enable": "true"}, annotations{"enable": "true"}},
		"one that needs it":      {kube.Namespace, all, nil, nil},
		"another kind of object": {kube.Pod, nil, nil, nil},
	} {
		object := kube.NewObject(tc.kind, "", "name")
		object.SetAnnotations(tc.own)
		(&Session{options: Options{Components: component.Set{Components: all}}, needs: tc.needed}).adapt(object)
		assert.Equal(t, tc.want, object.GetAnnotations(), name)
	}
}

func TestAddProfileMetadata(t *testing.T) {
	type fields = map[string]any
	wanted := profile.Namespaces{Labels: map[string]string{"managed": "true"}, Annotations: map[string]string{"owner": "batch"}}
	annotations := fields{"owner": "batch"}
	for name, tc := range map[string]struct {
		kind      kube.Kind
		own, want fields
	}{
		"a namespace":              {kube.Namespace, fields{}, fields{"labels": fields{"managed": "true"}, "annotations": annotations}},
		"one whose labels are nil": {kube.Namespace, fields{"labels": nil}, fields{"labels": fields{"managed": "true"}, "annotations": annotations}},
		"one that says its own": {
			kube.Namespace, fields{"labels": fields{"managed": "false", "a": "b"}},
			fields{"labels": fields{"managed": "false", "a": "b"}, "annotations": annotations},
		},
		"another kind of object": {kube.Pod, fields{}, fields{}},
	} {
		object := &kube.Object{Object: fields{"metadata": tc.own}}
		object.SetGroupVersionKind(tc.kind)
		(&Session{options: Options{Profile: profile.Profile{Namespaces: wanted}}}).adapt(object)
		assert.Equal(t, tc.want, object.Object["metadata"], name)
	}
}
