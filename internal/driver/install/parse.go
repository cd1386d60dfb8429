package install

import (
	"bytes"
	"errors"
	"io"

	apiruntime "k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Parse reads manifests as kubectl does.
func Parse(data []byte) ([]*kube.Object, error) {
	var objects []*kube.Object
	decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(data))
	for {
		var document apiruntime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if len(document.Raw) == 0 {
			continue
		}
		items, err := itemsOf(document.Raw)
		if err != nil {
			return nil, err
		}
		objects = append(objects, items...)
	}
}

// itemsOf returns the items of a List, or else the one object.
func itemsOf(document []byte) (items []*kube.Object, err error) {
	object := &kube.Object{}
	if err := object.UnmarshalJSON(document); err != nil {
		return nil, err
	}
	if !object.IsList() {
		return []*kube.Object{object}, nil
	}
	err = object.EachListItem(func(item apiruntime.Object) error {
		items = append(items, item.(*kube.Object))
		return nil
	})
	return items, err
}
