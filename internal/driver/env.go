package driver

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// readEnv returns the variables that a kubelet would give a container.
func readEnv(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, container *corev1.Container) (map[string]string, error) {
	from, env := dataReader{client, pod.Namespace}, map[string]string{}
	for _, source := range container.EnvFrom {
		var data map[string][]byte
		var err error
		switch {
		case source.ConfigMapRef != nil:
			data, err = from.configMap(ctx, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
		case source.SecretRef != nil:
			data, err = from.secret(ctx, source.SecretRef.Name, source.SecretRef.Optional)
		}
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			env[source.Prefix+name] = string(value)
		}
	}
	for _, variable := range container.Env {
		var data map[string][]byte
		var key string
		var optional *bool
		var err error
		switch source := variable.ValueFrom; {
		case source == nil:
			env[variable.Name] = expand(variable.Value, env)
		case source.FieldRef != nil:
			env[variable.Name] = podField(pod, source.FieldRef.FieldPath)
		case source.ResourceFieldRef != nil:
			env[variable.Name] = resourceField(pod, container.Resources, source.ResourceFieldRef)
		case source.ConfigMapKeyRef != nil:
			key, optional = source.ConfigMapKeyRef.Key, source.ConfigMapKeyRef.Optional
			data, err = from.configMap(ctx, source.ConfigMapKeyRef.Name, optional)
		case source.SecretKeyRef != nil:
			key, optional = source.SecretKeyRef.Key, source.SecretKeyRef.Optional
			data, err = from.secret(ctx, source.SecretKeyRef.Name, optional)
		}
		if err != nil {
			return nil, err
		}
		if value, found := data[key]; found {
			env[variable.Name] = string(value)
		} else if key != "" && !ptr.Deref(optional, false) {
			return nil, fmt.Errorf("the variable %s: there is no key %s", variable.Name, key)
		}
	}
	return env, nil
}

// readArgs returns the container's command line without the program's name.
func readArgs(container *corev1.Container, env map[string]string) []string {
	return expandAll(slices.Concat(container.Command[min(1, len(container.Command)):], container.Args), env)
}

// expandAll expands each word of a command line.
func expandAll(words []string, env map[string]string) []string {
	return lists.Map(words, func(word string) string { return expand(word, env) })
}

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]+\)`)

// expand replaces $(NAME) as Kubernetes does: an unknown name stays, and $$ is one dollar sign.
func expand(text string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		if value, known := env[reference[2:len(reference)-1]]; known {
			return value
		}
		return reference
	})
}

// dataReader reads the ConfigMaps and Secrets of one namespace. It returns no data for an optional object that is missing.
type dataReader struct {
	client    kubernetes.Interface
	namespace string
}

func (r dataReader) configMap(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	found, err := r.client.CoreV1().ConfigMaps(r.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := map[string][]byte{}
	maps.Copy(data, found.BinaryData)
	for key, text := range found.Data {
		data[key] = []byte(text)
	}
	return data, nil
}

func (r dataReader) secret(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	found, err := r.client.CoreV1().Secrets(r.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return found.Data, nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && optional != nil && *optional {
		return nil
	}
	return err
}
