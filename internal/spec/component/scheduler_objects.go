package component

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Job is a number of identical pods that must run together.
type Job struct {
	Namespace, Name, Queue string
	Pods                   int64
	Template               corev1.PodTemplateSpec
}

func (j Job) vars() map[string]any {
	vars := map[string]any{"name": j.Name, "queue": j.Queue, "pods": j.Pods, "priorityClass": nil}
	if class := j.Template.Spec.PriorityClassName; class != "" {
		vars["priorityClass"] = class
	}
	return vars
}

func queueVars(name string, quota map[string]any) map[string]any {
	return map[string]any{"name": name, "quota": quota}
}

// JobObjects returns the objects that submit a job to the component's scheduler. They all have the job's name and namespace.
func (c *Component) JobObjects(p profile.Profile, job Job) ([]*unstructured.Unstructured, error) {
	template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&job.Template)
	if err != nil {
		return nil, err
	}
	objects, err := c.renderObjects(c.Scheduler.Submit, c.Vars(p).With("with", job.vars()), "submit")
	for _, object := range objects {
		fillTemplates(object.Object, template)
		object.SetNamespace(job.Namespace)
		object.SetName(job.Name)
	}
	return objects, err
}

// fillTemplates merges a pod template into the innermost fields named template, and reports whether it has found one. The fields' own values win.
func fillTemplates(value any, template map[string]any) (found bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = fillTemplates(item, template) || found
		}
	case map[string]any:
		for key, field := range v {
			own, isMap := field.(map[string]any)
			isFilled := fillTemplates(field, template)
			if key == templateKey && isMap && !isFilled {
				v[key], isFilled = profile.Merge(runtime.DeepCopyJSON(template), own), true
			}
			found = found || isFilled
		}
	}
	return found
}

// QueueObjects returns the objects of a queue that can use a quota and no more.
func (c *Component) QueueObjects(p profile.Profile, name string, quota map[string]any) ([]*unstructured.Unstructured, error) {
	return c.renderObjects(c.Scheduler.Queue.Create, c.Vars(p).With("with", queueVars(name, quota)), "queue", "create")
}

// renderObjects renders the templates at a path below the key scheduler.
func (c *Component) renderObjects(templates []map[string]any, vars expr.Vars, path ...string) (objects []*unstructured.Unstructured, _ error) {
	for i, template := range templates {
		rendered, err := expr.Render(template, vars)
		if err != nil {
			return nil, c.document.Get("scheduler").Get(path...).List()[i].Errorf("%w", err)
		}
		dropNulls(rendered)
		objects = append(objects, &unstructured.Unstructured{Object: rendered.(map[string]any)})
	}
	return objects, nil
}

// dropNulls removes the fields whose expression gave null, as with.priorityClass does for a job without one.
func dropNulls(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropNulls(item)
		}
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool { return field == nil })
		for _, field := range v {
			dropNulls(field)
		}
	}
}

// JobStatus is what a scheduler says about a job. StatusFormat explains the fields.
type JobStatus struct {
	Admitted, Evicted, Preempted, WaitsForNodes bool
	Reason                                      string
}

// JobStatus reads an object of the kind that has a job's status.
func (c *Component) JobStatus(p profile.Profile, object map[string]any) (status JobStatus, err error) {
	format, vars := c.Scheduler.Status, c.Vars(p).With("self", object)
	for _, field := range []struct {
		key, condition string
		target         *bool
	}{
		{"admitted", format.Admitted, &status.Admitted}, {"evicted", format.Evicted, &status.Evicted},
		{"preempted", format.Preempted, &status.Preempted}, {"waitsForNodes", format.WaitsForNodes, &status.WaitsForNodes},
	} {
		if field.condition == "" {
			continue
		}
		if *field.target, err = evalCondition(field.condition, vars); err != nil {
			return status, c.document.Get("scheduler", "status", field.key).Errorf("%w", err)
		}
	}
	if status.Admitted {
		return JobStatus{Admitted: true}, nil
	}
	status.Reason, err = evalAs[string](c, format.Reason, vars, "text", "status", "reason")
	return status, err
}

// QuotaOf returns a queue's own quota. It is empty if the description does not say how to read it.
func (c *Component) QuotaOf(p profile.Profile, queue map[string]any) (corev1.ResourceList, error) {
	amounts, err := evalAs[map[string]any](c, c.Scheduler.Queue.Quota, c.Vars(p).With("self", queue), "a map of quantities", "queue", "quota")
	quota := corev1.ResourceList{}
	for name, amount := range amounts {
		if quota[corev1.ResourceName(name)], err = resource.ParseQuantity(fmt.Sprint(amount)); err != nil {
			return nil, fmt.Errorf("the quota %v for %s is not a quantity", amount, name)
		}
	}
	return quota, err
}

// evalAs evaluates the expression at a path below the key scheduler. An empty expression, and null, give the zero value.
func evalAs[T any](c *Component, source string, vars expr.Vars, wanted string, path ...string) (result T, _ error) {
	if source == "" {
		return result, nil
	}
	at := c.document.Get("scheduler").Get(path...)
	compiled, err := expr.Compile(source)
	if err != nil {
		return result, at.Errorf("%w", err)
	}
	value, err := compiled.Eval(vars)
	if err != nil {
		return result, at.Errorf("%w", err)
	}
	result, isRight := value.(T)
	if !isRight && value != nil {
		return result, at.Errorf("this gives %v; want %s", value, wanted)
	}
	return result, nil
}
