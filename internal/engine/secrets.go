package engine

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const hidden = redact.Hidden

// secrets finds the values of Secrets in objects, and hides them. The zero value shares them with no other scenario.
type secrets struct {
	// shared, which may be nil, is the set of the whole run.
	shared *redact.Secrets
	own    redact.Secrets
}

func (s *secrets) set() *redact.Secrets {
	if s.shared != nil {
		return s.shared
	}
	return &s.own
}

func (s *secrets) add(secret string) { s.set().Add(secret) }

func (s *secrets) redact(text string) string { return s.set().Redact(text) }

func (s *secrets) redactResult(result report.Scenario) report.Scenario {
	return result.Redact(s.redact)
}

// learn takes the values of a Secret, and ignores other objects.
func (s *secrets) learn(object *kube.Object) {
	for _, value := range SecretValues(object.Object) {
		s.add(value)
	}
}

// SecretValues returns the decoded values of an object that is a Secret.
func SecretValues(object map[string]any) (values []string) {
	if object["kind"] != kube.Secret.Kind {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object[field].(map[string]any)
		for _, entry := range entries {
			switch value := entry.(type) {
			case int64, float64:
				values = append(values, fmt.Sprint(value))
			case string:
				// A value under data that is not in base64 is a mistake, and still a secret.
				if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && field == "data" {
					value = string(decoded)
				}
				values = append(values, value)
			}
		}
	}
	return values
}

// scrub returns a copy of a value without secrets: neither known ones, nor the data of any Secret inside it.
func (s *secrets) scrub(value any) any {
	switch v := value.(type) {
	case string:
		return s.redact(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = s.scrub(item)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			switch {
			case key == "managedFields", key == "kubectl.kubernetes.io/last-applied-configuration":
			case v["kind"] == kube.Secret.Kind && (key == "data" || key == "stringData"):
				fields[key] = hidden
			default:
				fields[key] = s.scrub(field)
			}
		}
		return fields
	}
	return value
}

// learnWrittenSecrets takes the values of the scenario's Secrets before it begins, because go test prints the steps' names first.
func (r *Run) learnWrittenSecrets() {
	for _, value := range r.writtenSecrets() {
		r.secrets.add(value)
	}
}

// WrittenSecrets returns the values of the Secrets in a scenario's steps, as far as they are known without a cluster.
func WrittenSecrets(run scenario.Run, settings profile.Profile) []string {
	return config{Run: run, options: Options{Profile: settings}, id: "no-scenario", namespace: "no-namespace"}.writtenSecrets()
}

func (c config) writtenSecrets() (values []string) {
	var previewed *preview
	for _, step := range c.AllSteps() {
		for _, object := range step.Objects {
			for _, template := range secretTemplates(object.Body) {
				if previewed == nil {
					previewed = new(newPreview(c.Run, c.initialVars(c.options.Profile.RunsContainers)))
				}
				values = append(values, SecretValues(renderSecret(template, previewed.objectVars(object, previewed.stepVars(step))))...)
			}
		}
	}
	return values
}

// secretTemplates returns what may be a Secret in a manifest, at any depth, since an AppWrapper can wrap one.
// A container's variable with a name such as HF_TOKEN counts as a Secret if an expression fills it.
func secretTemplates(value any) (found []map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = append(found, secretTemplates(item)...)
		}
	case map[string]any:
		if v["kind"] != nil && v["kind"] != kube.ConfigMap.Kind && (v["data"] != nil || v["stringData"] != nil) {
			return []map[string]any{v}
		}
		name, _ := v["name"].(string)
		if text, _ := v["value"].(string); redact.IsCredentialName(name) && strings.Contains(text, "${{") {
			return []map[string]any{{"kind": kube.Secret.Kind, "stringData": map[string]any{"value": text}}}
		}
		for _, field := range v {
			found = append(found, secretTemplates(field)...)
		}
	}
	return found
}

// renderSecret renders each entry alone, so that one which is not known yet leaves the others readable.
func renderSecret(template map[string]any, vars expr.Vars) map[string]any {
	secret := map[string]any{}
	for _, field := range []string{"kind", "data", "stringData"} {
		if entries, isMap := template[field].(map[string]any); isMap {
			secret[field] = renderKnown(entries, vars)
		} else {
			secret[field] = renderOrUnknown(template[field], vars)
		}
	}
	return secret
}
